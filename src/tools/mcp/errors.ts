import * as Data from "effect/Data"

/** The server answered a call with an error. */
export class McpToolFailed extends Data.TaggedError("McpToolFailed")<{
  readonly tool: string
  readonly message: string
}> {}

/** The server could not be started or reached, or the connection broke. The next call connects again. */
export class McpUnavailable extends Data.TaggedError("McpUnavailable")<{ readonly message: string }> {}
