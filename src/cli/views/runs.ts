import type { RunSummary } from "../../engine/run-view.ts"
import { formatTime, oneLine } from "../../progress/text.ts"
import { describeUsage } from "../../progress/usage.ts"
import { shellWord } from "../shell.ts"
import { table } from "./table.ts"

const rowOf = (
  { id, flow, version, status, createdAt, wakeAt, error, usage }: RunSummary,
  metered: boolean
): Array<string> => [
  shellWord(id),
  `${oneLine(flow)}@${version}`,
  status,
  formatTime(createdAt),
  ...(metered ? [describeUsage(usage)] : []),
  error === null
    ? status === "paused" && wakeAt !== null
      ? `until ${formatTime(wakeAt)}`
      : ""
    : oneLine(error.message)
]

export const runLines = (runs: ReadonlyArray<RunSummary>): Array<string> => {
  const metered = runs.some(({ usage }) => usage.calls > 0)
  const heading = ["RUN", "FLOW", "STATUS", "STARTED", ...(metered ? ["USAGE"] : [])]
  return table([heading, ...runs.map((run) => rowOf(run, metered))])
}
