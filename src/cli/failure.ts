import type { ErrorInfo } from "../graph/error-info.ts"
import { describeError } from "../runtime/failure.ts"
import { originOf } from "./origin.ts"
import { reportRun } from "./report.ts"
import type { StopReason } from "./stop.ts"
import { messageOf } from "./usage-error.ts"

const withHint = (error: ErrorInfo): ErrorInfo =>
  error.message.includes("Service not found")
    ? { ...error, message: `${error.message}\nExport a Layer named "services" from the module, and provide it there.` }
    : error

export interface FailedRun {
  readonly id: string
  readonly thrown: unknown
  readonly path: string
  readonly stop: StopReason | undefined
}

const explain = ({ thrown, path, stop }: FailedRun): ErrorInfo => {
  const info = describeError(thrown, path)
  if (stop?.kind !== "uncaught") return withHint(info)
  const message = `Nothing caught this error, so the run was stopped: ${messageOf(stop.error)}`
  return {
    _tag: "UncaughtError",
    message: info._tag === "Cancelled" ? message : `${message}\n${info.message}`,
    path: ""
  }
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
