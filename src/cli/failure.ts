import type { ErrorInfo } from "../graph/error-info.ts"
import { describeError, isFlowError } from "../runtime/failure.ts"
import { originOf } from "./origin.ts"
import { reportRun } from "./report.ts"
import type { StopReason } from "./stop.ts"
import { messageOf } from "./usage-error.ts"

export interface FailedRun {
  readonly id: string
  readonly thrown: unknown
  readonly started: boolean
  readonly path: string
  readonly stop: StopReason | undefined
}

const serviceHint = 'Export a Layer named "services" from the module, and provide it there.'

const explain = ({ thrown, started, path: failedAt, stop }: FailedRun): ErrorInfo => {
  const { _tag, message, path } = describeError(thrown, failedAt)
  // The reason for a stop comes first, and a failed undoing must still be told.
  const stopped = (tag: string, why: string): ErrorInfo => ({
    _tag: tag,
    message: _tag === "Cancelled" ? why : `${why}\n${message}`,
    path: ""
  })
  if (stop?.kind === "stalled") return stopped("Stalled", "The run waited for a promise that nothing can settle.")
  if (stop?.kind === "uncaught") {
    return stopped("UncaughtError", `Nothing caught this error, so the run was stopped: ${messageOf(stop.error)}`)
  }
  const lead = started || isFlowError(thrown) ? "" : "The module's services could not be built: "
  const hint = message.includes("Service not found") ? `\n${serviceHint}` : ""
  return { _tag, message: lead + message + hint, path }
}

/** Tells why a run did not complete, and which line of the user's code threw. */
export const reportFailure = (run: FailedRun, json: boolean): void => {
  const { id, thrown, stop } = run
  const error = explain(run)
  const cancelled = stop?.kind === "signal" && error._tag === "Cancelled"
  const source = stop?.kind === "uncaught" ? stop.error : thrown
  const origin = originOf(source instanceof Error ? source.cause : undefined) ?? originOf(source)
  reportRun({ id, status: cancelled ? "cancelled" : "failed", output: null, error }, json, origin)
  if (cancelled) process.exitCode = stop.exitStatus
}
