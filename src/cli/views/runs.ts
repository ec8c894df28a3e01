import type { RunSummary } from "../../engine/run-view.ts"
import { formatTime, oneLine } from "../../progress/text.ts"
import { shellWord } from "../shell.ts"
import { table } from "./table.ts"

const rowOf = ({ id, flow, version, status, createdAt, wakeAt, error }: RunSummary): Array<string> => [
  shellWord(id),
  `${oneLine(flow)}@${version}`,
  status,
  formatTime(createdAt),
  error === null
    ? status === "paused" && wakeAt !== null
      ? `until ${formatTime(wakeAt)}`
      : ""
    : oneLine(error.message)
]

export const runLines = (runs: ReadonlyArray<RunSummary>): Array<string> =>
  table([["RUN", "FLOW", "STATUS", "STARTED"], ...runs.map(rowOf)])
