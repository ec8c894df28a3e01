/** What a definition may hold, and what one of its expressions may do. Past any of these it is refused. */
export const limits = {
  bytes: 262_144,
  depth: 64,
  aliases: 100,
  /** With every alias written out. */
  values: 20_000,
  steps: 1000,
  expressionLength: 2000,
  /** One for each operation, list item and field, and for each 16 characters, that an evaluation handles. */
  expressionWork: 1_000_000,
  patternLength: 500,
  /** Checking stops here. */
  problems: 100
} as const
