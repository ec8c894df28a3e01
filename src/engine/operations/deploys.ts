// What new code means for the runs that are in the store.
import * as Effect from "effect/Effect"
import { signatureOf } from "../../graph/signature.ts"
import { encodeRow } from "../../journal/encoding.ts"
import type { Recorded } from "../../journal/entries.ts"
import type { InvalidInput } from "../../journal/errors.ts"
import { invalid } from "../../journal/failure.ts"
import { requireFit } from "../audit.ts"
import { type Core, whileOpen } from "../core.ts"
import type { EngineClosed, FlowChanged, NoSuchRun, UnknownFlow } from "../errors.ts"
import { stepAside } from "../mailbox.ts"
import { realPause } from "../real-pause.ts"
import { hasEnded, type RunStatus, unfinishedStatuses } from "../status.ts"
import type { RunFilter, RunRow, StoreError } from "../store.ts"
import { summaryOf } from "../summary.ts"
import { hasBegun, requireCarriedFit } from "../threads.ts"
import { loadFitting } from "./control.ts"

/** The version that `upgrade` moves a run to. */
export interface UpgradeOptions {
  readonly version: number
}

export type UpgradeError = NoSuchRun | UnknownFlow | FlowChanged | InvalidInput | StoreError | EngineClosed

const askAgainAfter = 20

export const upgrade = Effect.fnUntraced(function* (
  core: Core,
  id: string,
  { version }: UpgradeOptions
): Effect.fn.Return<void, UpgradeError> {
  const { store, registry, worker, journals, now } = core
  if (version === undefined) return yield* invalid("version", 'engine.upgrade needs a "version".')
  for (let fitsIn: number | undefined; ;) {
    const stored = yield* whileOpen(core, () => journals.load(id))
    const { row, journal } = stored
    const { seq, status } = journal.facts
    if (row.version === version) return
    if (hasEnded(row))
      return yield* invalid(
        "version",
        `The run "${id}" is ${row.status}. Only an unfinished run can be upgraded: fork this one.`
      )
    const flow = yield* registry.require({ flow: row.flow, version })
    // A run that is at work is looked at once before it is disturbed, and again when it has stopped.
    if (row.status !== "running" || fitsIn !== status?.seq) yield* requireFit(core, stored, flow)
    fitsIn = status?.seq
    if (row.status === "running") {
      yield* store.send(
        id,
        { signal: stepAside, id: `${stepAside}:${status?.seq}`, body: JSON.stringify({ at: now() }) },
        now()
      )
      yield* store.reap(now())
      worker.wake(row)
      yield* realPause(askAgainAfter)
      continue
    }
    const entry: Recorded = {
      type: "upgraded",
      path: "",
      seq: seq + 1,
      time: now(),
      from: row.version,
      to: version,
      signature: signatureOf(flow),
      ...(flow.definition && { definition: flow.definition.text })
    }
    const summary = JSON.stringify({
      ...summaryOf(row),
      error: undefined,
      defined: flow.definition && true,
      code: registry.codeOf(flow)
    })
    if (yield* store.amend(id, { afterSeq: seq, rows: [encodeRow([entry])], version, summary }, now()))
      return worker.wake(row)
  }
})

/** An unfinished run that could not go on under an engine's code. */
export interface StuckRun {
  readonly runId: string
  readonly flow: string
  readonly version: number
  readonly status: RunStatus
  readonly problems: ReadonlyArray<string>
}

/** Which runs `check` looks at. */
export interface CheckOptions {
  /** Only these flows' runs, for a store that several programs share. */
  readonly flow?: string | ReadonlyArray<string> | undefined
}

const pageSize = 500

const forEachRun = Effect.fnUntraced(function* (
  { store }: Core,
  filter: RunFilter,
  visit: (row: RunRow) => Effect.Effect<unknown, StoreError>
) {
  let page: ReadonlyArray<RunRow> = []
  do {
    page = yield* store.list({ ...filter, limit: pageSize, before: page.at(-1)?.id })
    for (const row of page) yield* visit(row)
  } while (page.length === pageSize)
})

/** The newer version that a run is to take, if it is still waiting for its turn in a thread and fits that. */
const newerFor = Effect.fnUntraced(
  function* (core: Core, row: RunRow) {
    const newest = core.registry.newest(row.flow)
    if (row.thread === undefined || row.status !== "pending" || newest === undefined || newest.version <= row.version)
      return undefined
    const stored = yield* core.journals.load(row.id)
    return hasBegun(stored.journal) ? undefined : yield* Effect.as(requireFit(core, stored, newest), newest)
  },
  Effect.catchTag(["FlowChanged", "NoSuchRun"], () => Effect.undefined)
)

/** Gives the newest version to the runs that wait in threads. */
export const upgradeQueued = (
  core: Core,
  flows: ReadonlyArray<string> = core.registry.flows.map(({ id }) => id)
): Effect.Effect<void, StoreError> =>
  forEachRun(
    core,
    { flow: flows.filter((id) => core.registry.newest(id)?.version !== 1), status: "pending" },
    Effect.fnUntraced(
      function* (row) {
        const newer = yield* newerFor(core, row)
        if (newer !== undefined) yield* upgrade(core, row.id, { version: newer.version })
      },
      // It has moved on meanwhile.
      Effect.catch((error) => (error._tag === "StoreError" ? Effect.fail(error) : Effect.void))
    )
  )

const problemsOf = Effect.fnUntraced(
  function* (core: Core, row: RunRow) {
    const { store, registry, texts } = core
    // No engine looks for the runs of such a flow, even for one that keeps its own definition.
    if (registry.newest(row.flow) === undefined) return yield* registry.unknown(row)
    const newer = yield* newerFor(core, row)
    const { flow, journal } = newer ? { flow: newer, journal: undefined } : yield* loadFitting(core, row.id)
    if (row.thread !== undefined && !(journal && hasBegun(journal)))
      yield* requireCarriedFit(texts, row.id, flow, yield* store.carried(row.flow, row.thread, row.tenant))
    return [] as ReadonlyArray<string>
  },
  Effect.catchTags({
    FlowChanged: ({ differences }) => Effect.succeed(differences),
    UnknownFlow: ({ message }) => Effect.succeed([message]),
    NoSuchRun: () => Effect.succeed([])
  })
)

export const check = (core: Core, { flow }: CheckOptions): Effect.Effect<ReadonlyArray<StuckRun>, StoreError> =>
  Effect.suspend(() => {
    const stuck: Array<StuckRun> = []
    const note = (row: RunRow) =>
      Effect.map(problemsOf(core, row), (problems) => {
        if (problems.length > 0)
          stuck.push({ runId: row.id, flow: row.flow, version: row.version, status: row.status, problems })
      })
    return Effect.as(forEachRun(core, { flow, status: unfinishedStatuses }, note), stuck)
  })
