import type { ErrorInfo } from "../graph/error-info.ts"
import { printable } from "../progress/text.ts"
import { ExitStatus, printResult } from "./process.ts"
import type { UsageError } from "./usage-error.ts"

/** What `--json` prints. Every property is always there; `id` is null when no run began. */
export interface RunReport {
  readonly id: string | null
  readonly status: "completed" | "failed" | "cancelled"
  readonly output: unknown
  readonly error: ErrorInfo | null
}

const printJson = (value: unknown): void => printResult(printable(JSON.stringify(value, undefined, 2)))

const printProblem = (message: string, origin: string | undefined): void => {
  process.stderr.write(printable(`keyflow: ${message}\n${origin === undefined ? "" : `  (thrown at ${origin})\n`}`))
}

const placed = ({ message, path }: ErrorInfo): string =>
  path === "" || message.includes(`"${path}"`) ? message : `"${path}" failed: ${message}`

export const reportRun = (report: RunReport, json: boolean, origin?: string): void => {
  if (report.error !== null) printProblem(placed(report.error), origin)
  if (json) printJson(report)
  else if (report.status === "completed") printJson(report.output)
  process.exitCode = report.status === "completed" ? ExitStatus.completed : ExitStatus.failed
}

export const reportRefusal = ({ _tag, message, reportAs }: UsageError, json: boolean): void => {
  reportRun({ id: null, status: "failed", output: null, error: { _tag: reportAs ?? _tag, message, path: "" } }, json)
  process.exitCode = ExitStatus.usage
}
