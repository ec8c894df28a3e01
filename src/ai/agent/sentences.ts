// What is wrong with an agent's definition, in the same words for the compiler and at run time.

export const twinTools = <Who extends string, Id extends string>(who: Who, id: Id) =>
  `${who} has two tools called "${id}". Give one another id with .with({ id }).` as const

export const unreadGiven = <Who extends string, Key extends string>(who: Who, key: Key) =>
  `${who} gives "${key}" to its tools, but does not read that key.` as const

export const unusedGiven = <Who extends string, Key extends string>(who: Who, key: Key) =>
  `${who} gives "${key}" to its tools, but none of them reads that key.` as const

export const unfitGiven = <Who extends string, Key extends string, Id extends string>(who: Who, key: Key, id: Id) =>
  `${who} gives "${key}" to the tool "${id}", but it may be absent or does not fit that tool's read.` as const

export const chosenSecret = (who: string, key: string, id: string): string =>
  `${who} would let the model choose "${key}", a Redacted read of the tool "${id}". Name that key in "given".`
