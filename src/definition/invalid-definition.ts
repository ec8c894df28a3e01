import * as Data from "effect/Data"

/** Both count from 1. */
export interface Position {
  readonly line: number
  readonly column: number
}

/** One mistake in a definition, and where it stands. */
export interface DefinitionProblem extends Position {
  readonly file: string
  readonly sentence: string
}

// A sentence quotes the definition's own text, which must not break the line or steer a terminal.
const printable = (text: string): string =>
  text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`)

/** A definition that cannot become a flow. Its message has one `file:line:column: sentence` line for each problem. */
export class InvalidDefinition extends Data.TaggedError("InvalidDefinition")<{
  readonly problems: ReadonlyArray<DefinitionProblem>
  readonly message: string
}> {
  constructor(found: ReadonlyArray<DefinitionProblem>) {
    const lines = new Map(
      found
        .toSorted((a, b) => a.line - b.line || a.column - b.column)
        .map(({ file, line, column, sentence }) => ({ file, line, column, sentence: printable(sentence) }))
        .map((problem) => [`${problem.file}:${problem.line}:${problem.column}: ${problem.sentence}`, problem] as const)
    )
    super({ problems: [...lines.values()], message: [...lines.keys()].join("\n") })
  }
}
