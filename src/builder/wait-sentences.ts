// What a wait's own options must keep to. As with the contracts, the types take these functions' return types.

export const unfitForWait = <Who extends string, Option extends string>(who: Who, option: Option) =>
  `${who} only waits, so "${option}" does not apply to it.` as const

export const timeoutOnWait = <Who extends string>(who: Who) =>
  `${who} only waits, so "timeout" does not apply to it. An approval or a signal takes a "deadline".` as const

export const badRequire = <Who extends string, Name extends string>(who: Who, name: Name) =>
  `${who} requires "${name}", which must be a boolean that every answer writes.` as const

export const needsNotify = <Who extends string>(who: Who) =>
  `${who} has "remindAfter", but no "notify" to send the reminder.` as const

export const lateReminder = <Who extends string>(who: Who) =>
  `${who} would expire before its reminder. Make "remindAfter" shorter than "deadline".` as const

export const unclearSleep = <Who extends string>(who: Who) => `${who} needs either "duration" or "until".` as const
