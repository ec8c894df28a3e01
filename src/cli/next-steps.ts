import type { Run, Wait } from "../engine/run-view.ts"
import { formatTime, plural } from "../progress/text.ts"
import { sampleOf, shapeOf } from "./answering/shape.ts"
import { commandLine } from "./shell.ts"
import type { StoreChoice } from "./store.ts"
import { waitLines } from "./views/waits.ts"

const shownWaits = 10

/** What can be done about a run that has not ended, with the commands to paste. */
export const nextSteps = (run: Run, module: string, store: StoreChoice): Array<string> => {
  const { id, status, waits, wakeAt } = run
  if (status === "completed" || status === "cancelled" || status === "failed") return []
  if (store.file === undefined) {
    return [...waits.slice(0, shownWaits).flatMap(waitLines), "The store is in memory, so the run cannot go on later."]
  }
  const resume = `  ${commandLine("resume", [module, id], store)}`
  if (status !== "paused") return ["The run is suspended. To carry it on:", resume]
  if (run.error !== null) return []

  const toAnswer = (wait: Wait): Array<string> => {
    const sample = JSON.stringify(sampleOf(shapeOf(wait.answer)))
    return ["", ...waitLines(wait), "To answer:", `  ${commandLine("answer", [module, id, wait.path, sample], store)}`]
  }
  const hidden = waits.length - shownWaits
  return [
    ...waits.slice(0, shownWaits).flatMap(toAnswer),
    ...(hidden > 0 ? ["", `To see ${plural(hidden, "more wait")}:`, `  ${commandLine("show", [id], store)}`] : []),
    ...(wakeAt === null ? [] : ["", `A timer is due at ${formatTime(wakeAt)}. To carry the run on after that:`, resume])
  ]
}
