import type { EventHook, FlowEvent } from "../runtime/events.ts"
import { describeOutcome, noteMarks, pausedMark } from "./notes.ts"
import { outline } from "./outline.ts"
import { paint } from "./paint.ts"
import type { ProgressStream } from "./screen.ts"
import { formatDuration, formatTime, oneLine } from "./text.ts"
import { endsRun, type Row, RunTree } from "./tree.ts"

/** Past this many for one step, its problems are only counted. */
const notesPerStep = 20

const line = (mark: string, name: string, ...rest: ReadonlyArray<string>): string =>
  [`${mark} ${oneLine(name)}`, ...rest.filter((part) => part !== "")].join("  ")

const lineOf = (event: FlowEvent): string | undefined => {
  const time = "duration" in event ? formatDuration(event.duration) : ""
  switch (event.type) {
    case "run.started":
      return line("▸", event.flow, `run ${oneLine(event.runId)}`)
    case "run.resumed":
      return line("▸", event.flow, `run ${oneLine(event.runId)}`, "resumed")
    case "run.paused":
      return line(pausedMark, event.flow, time, "paused")
    case "run.suspended":
      return line(pausedMark, event.flow, time, "suspended")
    case "wait.opened":
      return line(
        pausedMark,
        event.path,
        event.until === undefined ? "waiting" : `waiting until ${formatTime(event.until)}`
      )
    case "wait.answered":
      return line("·", event.path, event.by === undefined ? "answered" : `answered by ${oneLine(event.by)}`)
    case "node.paused":
      // A map's line brings the counts of its items.
      return event.kind === "map" ? line(pausedMark, event.path, time, "paused") : undefined
    case "run.completed":
      return line("✓", event.flow, time, "completed")
    case "run.failed":
      return line("✗", event.flow, time, "failed")
    case "run.cancelled":
      return line("■", event.flow, time, "cancelled")
    case "node.started":
      return event.kind === "map" ? line("▸", event.path) : undefined
    case "node.completed":
      return line("✓", event.path, time, describeOutcome(event))
    case "node.failed":
      return line("✗", event.path, time, "failed")
    case "node.skipped":
      return line("↷", event.path, time, "skipped")
    case "node.interrupted":
      return line("■", event.path, time, "cancelled")
    case "chunk":
      return line("·", event.path, oneLine(event.chunk))
    case "node.compensated":
    case "attempt.started":
    case "attempt.failed":
    case "warning":
      return undefined
  }
}

const bodyOf = (map: Row, now: number): Array<string> =>
  paint(outline(map, { now, withoutNotes: true }), Infinity, false).slice(1)

/** A line for each step as it ends, with no escape code. A map's items give their problems, then counts. */
export const plainLog = (stream: ProgressStream): EventHook => {
  const trees = new Map<string, RunTree>()
  return (event) => {
    const tree = trees.get(event.runId) ?? new RunTree(event.flow)
    trees.set(event.runId, tree)
    if (endsRun(event)) trees.delete(event.runId)
    const note = tree.apply(event)
    const row = "path" in event ? tree.rowAt(event.path) : tree.root

    const lines: Array<string> = []
    if (note !== undefined && row.noteCount <= notesPerStep) {
      lines.push(line(noteMarks[note.kind], note.path || event.flow, note.text))
    }
    const own = row.insideMap ? undefined : lineOf(event)
    if (own !== undefined) lines.push(own)
    if (own !== undefined && row.kind === "map" && "duration" in event) lines.push(...bodyOf(row, event.time))
    if (lines.length > 0) stream.write(`${lines.join("\n")}\n`)
  }
}
