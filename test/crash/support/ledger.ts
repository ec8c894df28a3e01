// The outside world of a test's nodes: a file that records each execution, and outlives a killed process.
import { appendFileSync, existsSync, readFileSync } from "node:fs"
import type { StepContext } from "../../../src/graph/graph.ts"
import type { Place } from "./place.ts"

export interface Execution {
  readonly run: string
  readonly path: string
  readonly attempt: number
  readonly key: string
  readonly pid: number
  readonly undoable?: boolean
  /** For an undoing: the key of the step that it undoes, and whether it was given that step's writes. */
  readonly undoes?: string
  readonly knowsWrites?: boolean
}

export const note = (place: Place, step: StepContext, more: Partial<Execution> = {}) => {
  const { runId: run, path, attempt, idempotencyKey: key } = step
  appendFileSync(place.ledger, `${JSON.stringify({ run, path, attempt, key, pid: process.pid, ...more })}\n`)
}

export const noteUndo = (place: Place) => (_, writes, step) =>
  note(place, step, { undoes: step.undoes, knowsWrites: writes !== undefined })

export const executions = (place: Place, run?: string): Execution[] =>
  (existsSync(place.ledger) ? readFileSync(place.ledger, "utf8") : "")
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line))
    .filter((execution) => run === undefined || execution.run === run)

export const pathsRun = (place: Place, run: string) => executions(place, run).map(({ path }) => path)
