export const nothingToStream = <Who extends string, Key extends string>(who: Who, key: Key) =>
  `${who} streams "${key}", so the step just before it must be a node that writes that key.` as const

export const unfinishedKey = <Who extends string, Key extends string>(who: Who, key: Key) =>
  `${who} reads "${key}", which is still being produced while a streaming map works on its items.` as const
