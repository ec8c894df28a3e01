import * as Effect from "effect/Effect"
import type { FlowGraph } from "../../graph/graph.ts"
import type { InvalidInput } from "../../journal/errors.ts"
import { invalid } from "../../journal/failure.ts"
import type { Journal } from "../../journal/journal.ts"
import { checkBudget } from "../../runtime/input.ts"
import { requireFit } from "../audit.ts"
import type { Core } from "../core.ts"
import type { EngineClosed, FlowChanged, NoSuchRun, UnknownFlow } from "../errors.ts"
import { hasEnded } from "../status.ts"
import type { RunRow, StoreError } from "../store.ts"
import { requireRow, type StoredRun } from "../stored-run.ts"
import { summaryOf } from "../summary.ts"
import { settled } from "./look.ts"
import type { StartOptions } from "./start.ts"

/** A run with the flow that it goes on with, which it fits. */
export const loadFitting = Effect.fnUntraced(function* (
  core: Core,
  id: string
): Effect.fn.Return<StoredRun & { readonly flow: FlowGraph }, NoSuchRun | UnknownFlow | FlowChanged | StoreError> {
  const stored = yield* core.journals.load(id)
  const flow = core.worker.active.get(id)?.run.flow ?? (yield* core.registry.flowOf(stored.row, stored.journal))
  yield* requireFit(core, stored, flow)
  return { ...stored, flow }
})

// It has read what the thread carried then, and would write over all that later runs have added.
const wouldCarry = (flow: FlowGraph, journal: Journal): boolean =>
  Boolean(flow.carry?.length) && journal.facts.rollback === undefined

const goneOn = ({ id, thread }: RunRow): string =>
  `The thread "${thread}" has gone on since the run "${id}" failed. Start a new run in it.`

/** What `resume` would do, for showing to whoever is about to ask for it. */
export type ResumePreview =
  | { readonly does: "continue" }
  /** `reason` says why the run cannot go on. With `undo`, resuming tries again the undoings that are still owed. */
  | { readonly does: "undo" | "nothing"; readonly reason: string }

export const previewResume: (core: Core, id: string) => Effect.Effect<ResumePreview, NoSuchRun | StoreError> =
  Effect.fnUntraced(
    function* (
      core: Core,
      id: string
    ): Effect.fn.Return<ResumePreview, NoSuchRun | UnknownFlow | FlowChanged | StoreError> {
      const row = yield* requireRow(core.store, id)
      if (hasEnded(row) && row.status !== "failed") return { does: "nothing", reason: `The run is ${row.status}.` }
      const { flow, journal } = yield* loadFitting(core, id)
      if (journal.facts.rollback !== undefined) {
        return journal.root.owes > 0
          ? { does: "undo", reason: "It was rolled back, and not every step has been undone." }
          : { does: "nothing", reason: "It was rolled back, so the steps that could be undone have been." }
      }
      const isOvertaken = row.status === "failed" && wouldCarry(flow, journal) && (yield* core.store.overtaken(id))
      return isOvertaken ? { does: "nothing", reason: goneOn(row) } : { does: "continue" }
    },
    Effect.catchTag(["UnknownFlow", "FlowChanged"], ({ message }) =>
      Effect.succeed<ResumePreview>({ does: "nothing", reason: message })
    )
  )

export const resume = Effect.fnUntraced(function* (
  core: Core,
  id: string,
  { budget }: Pick<StartOptions, "budget"> = {}
): Effect.fn.Return<void, InvalidInput | NoSuchRun | UnknownFlow | FlowChanged | StoreError> {
  const { store, worker, now } = core
  yield* checkBudget(budget)
  const row = yield* requireRow(store, id)
  if (budget !== undefined && row.status !== "failed") {
    return yield* invalid("budget", `The run "${id}" is ${row.status}. Only a failed run can be given a new budget.`)
  }
  const before = summaryOf(row)
  const summary =
    budget &&
    JSON.stringify({
      ...before,
      budget: { tokens: budget.tokens ?? before.budget?.tokens, cost: budget.cost ?? before.budget?.cost }
    })
  if (row.status === "completed" || row.status === "cancelled") return
  const { flow, journal } = yield* loadFitting(core, id)
  if (row.status === "running") yield* store.reap(now())
  else if (!(yield* store.reopen(id, now(), summary, wouldCarry(flow, journal))))
    return yield* invalid("id", goneOn(row))
  worker.wake(row)
})

export const resumeAll = Effect.fnUntraced(function* ({
  store,
  registry,
  worker,
  now
}: Core): Effect.fn.Return<ReadonlyArray<string>, StoreError> {
  yield* store.reap(now())
  const due = yield* store.due(registry.versions, now(), Number.MAX_SAFE_INTEGER)
  for (const run of due) worker.wake(run, run.wakeAt)
  return due.map(({ id }) => id)
})

export const cancel = Effect.fnUntraced(function* (
  core: Core,
  id: string
): Effect.fn.Return<void, NoSuchRun | UnknownFlow | FlowChanged | StoreError | EngineClosed> {
  const { store, worker, journals, now } = core
  const row = yield* requireRow(store, id)
  if (hasEnded(row)) return
  const owes = !worker.active.has(id) && (yield* journals.load(id)).journal.root.owes > 0
  if (owes) yield* loadFitting(core, id)
  yield* store.cancel(id, now())
  yield* store.reap(now())
  if (owes && !worker.placement.runsNodes) worker.wake(row)
  else worker.takeNow(row)
  yield* settled(core, id, { json: true })
})
