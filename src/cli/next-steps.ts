import type { Run, Wait } from "../index.ts"
import type { Recorded } from "../journal/index.ts"
import { formatTime, plural } from "../progress/text/index.ts"
import { sampleOf, shapeOf } from "./answering/shape.ts"
import { largerBudget } from "./budget.ts"
import { commandLine, storeReminder, storeVariable } from "./shell.ts"
import type { StoreChoice } from "./store.ts"
import { waitLines } from "./views/waits.ts"

const shownWaits = 10

/** A rejection was meant, and after a rollback there is only the undoing left to finish. */
const afterFailure = ({ error, budget }: Run, journal: ReadonlyArray<Recorded>, resume: string): Array<string> => {
  if (error?._tag === "RollbackFailed") return ["To finish the undoing:", resume]
  const final = error?._tag === "Rejected" || journal.some(({ type }) => type === "rollback")
  if (final) return []
  if (error?._tag === "BudgetExceeded" && budget !== undefined) {
    return error["lacksPrices"] === true
      ? ['Give the model prices, as with KEYFLOW_PRICES="input,output" for a million tokens. Then:', resume]
      : ["To go on with a larger budget, which counts what has been used:", [resume, ...largerBudget(budget)].join(" ")]
  }
  return ["To try again from the step that failed:", resume]
}

const advise = (run: Run, journal: ReadonlyArray<Recorded>, module: string, store: StoreChoice): Array<string> => {
  const { id, status, waits, wakeAt } = run
  if (status === "completed" || status === "cancelled") return []
  if (store.kind === "memory") {
    if (status === "failed") return []
    return [...waits.slice(0, shownWaits).flatMap(waitLines), "The store is in memory, so the run cannot go on later."]
  }
  const resume = `  ${commandLine("resume", [module, id], store)}`
  if (status === "failed") return afterFailure(run, journal, resume)
  if (status === "running") return ["Another process has the run."]
  if (run.behind !== undefined)
    return [
      `The run waits for its turn in its thread, behind the paused run "${run.behind}". Once that has ended:`,
      resume
    ]
  if (status === "pending") return ["The run is suspended. To carry it on:", resume]
  if (run.error !== null) return []

  const toAnswer = (wait: Wait): Array<string> => {
    const shape = shapeOf(wait.answer)
    const sample = JSON.stringify(sampleOf(shape))
    const corrects = wait.kind === "confirm" && shape.objects[0]?.some(({ name }) => name === "reads")
    const lead = corrects ? 'To answer (add "reads":{…} to correct a value, or "reason" to a no):' : "To answer:"
    return ["", ...waitLines(wait), lead, `  ${commandLine("answer", [module, id, wait.path, sample], store)}`]
  }
  const hidden = waits.length - shownWaits
  return [
    ...waits.slice(0, shownWaits).flatMap(toAnswer),
    ...(hidden > 0 ? ["", `To see ${plural(hidden, "more wait")}:`, `  ${commandLine("show", [id], store)}`] : []),
    ...(wakeAt === null ? [] : ["", `A timer is due at ${formatTime(wakeAt)}. To carry the run on after that:`, resume])
  ]
}

/** What can be done about a run, with the commands to paste. Only a failed run needs its `journal`. */
export const nextSteps: typeof advise = (run, journal, module, store) => {
  const lines = advise(run, journal, module, store)
  return lines.some((line) => line.includes(storeVariable)) ? [...lines, ...storeReminder(store)] : lines
}
