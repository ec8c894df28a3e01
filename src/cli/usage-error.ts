import * as Data from "effect/Data"
import * as Effect from "effect/Effect"

/** A mistake in the command, the module or the input. It is told without a stack trace, and nothing has run. */
export class UsageError extends Data.TaggedError("UsageError")<{
  readonly message: string
  /** The tag that `--json` reports, where keyflow has one of its own for the mistake. */
  readonly reportAs?: string | undefined
}> {}

export const usageError = (message: string): Effect.Effect<never, UsageError> =>
  Effect.fail(new UsageError({ message }))

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error))

export const codeOf = (error: unknown): unknown => (error instanceof Error && "code" in error ? error.code : undefined)
