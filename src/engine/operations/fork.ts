import { randomUUID } from "node:crypto"
import * as Effect from "effect/Effect"
import { signatureOf } from "../../graph/signature.ts"
import { type Recorded, refsIn } from "../../journal/entries.ts"
import type { InvalidInput } from "../../journal/errors.ts"
import { canForkFrom, inheritanceOf } from "../../journal/inheritance.ts"
import { Journal } from "../../journal/journal.ts"
import { type Place, placeKinds, within } from "../../journal/place.ts"
import { checkBudget } from "../../runtime/input.ts"
import { idempotencyKeyOf } from "../../runtime/run-state.ts"
import { differencesOf, refuseDifferences } from "../audit.ts"
import type { Core } from "../core.ts"
import { type FlowChanged, type NoSuchRun, NoSuchStep, type RunExists, type UnknownFlow } from "../errors.ts"
import type { StoreError } from "../store.ts"
import { loadEntries, noSuchRun, requireRow } from "../stored-run.ts"
import { summaryOf } from "../summary.ts"
import { createRun, type StartOptions } from "./start.ts"

/** Where a fork begins. It has its source's tenant and labels, and is in no thread. */
export interface ForkOptions extends Omit<StartOptions, "tenant" | "thread" | "json"> {
  /** The path of the first step to run anew. */
  readonly from: string
  /** The version of the flow to go on with. The run's own by default. */
  readonly version?: number | undefined
}

/** What a fork would do, for showing to whoever is about to make it. */
export interface ForkPreview {
  /** Where it really begins: earlier than was asked if a step before that has been undone, or it is inside an agent or an undoable subflow. */
  readonly from: string
  /** The steps whose code the source has run, and that the fork may run again. */
  readonly repeats: ReadonlyArray<{
    readonly path: string
    /** It sends or writes outside: it says so, or it is a notice or a spawn. */
    readonly sends: boolean
    readonly undoable: boolean
    /** The source has undone it. */
    readonly undone: boolean
  }>
}

export type ForkError = NoSuchRun | NoSuchStep | UnknownFlow | FlowChanged | RunExists | InvalidInput | StoreError

const loadSource = Effect.fnUntraced(function* ({ store }: Core, runId: string, from: string) {
  const entries = yield* loadEntries(store, runId)
  const journal = Journal.whole(entries)
  const place = journal.at(from)
  if (place !== undefined && canForkFrom(place)) return { entries, journal, place }
  const message = `The run "${runId}" has not come to a step ${JSON.stringify(from)} that it can be forked from.`
  return yield* new NoSuchStep({ runId, path: from, message })
})

export const previewFork = (
  core: Core,
  runId: string,
  { from }: Pick<ForkOptions, "from">
): Effect.Effect<ForkPreview, NoSuchRun | NoSuchStep | StoreError> =>
  Effect.map(loadSource(core, runId, from), ({ entries, journal, place }) => {
    const { begins, settled } = inheritanceOf(journal, entries, place, [])
    const ran = (each: Place): boolean =>
      each.started !== undefined &&
      each.kind !== "undo" &&
      (placeKinds[each.kind].is === "code" || each.started.sends === true)
    const repeats = Array.from(within(journal.root))
      .filter((each) => ran(each) && !settled.has(each))
      .toSorted((a, b) => a.first - b.first)
      .map((each) => ({
        path: each.path,
        sends: each.started?.sends === true || each.kind === "notify" || each.kind === "spawn",
        undoable: each.inputs !== undefined,
        undone: each.beside("undo")?.end?.type === "completed"
      }))
    return { from: begins[0]!.path, repeats }
  })

export const fork = Effect.fnUntraced(function* (
  core: Core,
  runId: string,
  { from, id = randomUUID(), version, budget, by, tools, labels }: ForkOptions
): Effect.fn.Return<string, ForkError> {
  yield* checkBudget(budget)
  const row = yield* requireRow(core.store, runId)
  const source = yield* loadSource(core, runId, from)
  const { journal } = source
  const flow = yield* version === undefined
    ? core.registry.flowOf(row, journal)
    : core.registry.require({ flow: row.flow, version })
  const { trace: _, definition: __, ...rest } = journal.created
  // A fork may use no tool that the first run could not.
  const allowed = rest.tools?.filter((tool) => tools?.includes(tool) ?? true) ?? tools
  const signature = signatureOf(flow)
  const created = {
    ...rest,
    by,
    tools: allowed,
    signature,
    ...(flow.definition && { definition: flow.definition.text })
  }
  const mark = { type: "forked", path: "", time: core.now(), from: runId, at: from, nonce: randomUUID() } as const
  const summary = {
    startedBy: by,
    budget: budget ?? summaryOf(row).budget,
    defined: flow.definition && (true as const)
  }

  // The source may give up a step between this reading of its journal and the fork's creation.
  for (const lost: Array<Place> = []; ;) {
    const inherited = inheritanceOf(journal, source.entries, source.place, lost)
    const originOf = ({ started }: Place): string => started?.origin ?? journal.nonce
    const owed = [...inherited.settled].filter(({ isOwed }) => isOwed)
    const shared = new Map(owed.map((place) => [idempotencyKeyOf(originOf(place), place.path), place]))
    const origins = new Map(owed.map((place) => [place.path, originOf(place)]))
    const withOrigin = (entry: Recorded): Recorded =>
      entry.type === "started" && origins.has(entry.path) ? { ...entry, origin: origins.get(entry.path)! } : entry
    const entries = [created, ...inherited.entries.map(withOrigin), mark].map((entry, index) => ({
      ...entry,
      seq: index + 1
    }))
    if (signature !== journal.facts.signature)
      yield* refuseDifferences(runId, flow, yield* differencesOf(core.texts, flow, Journal.whole(entries)))
    const made = yield* createRun(
      core,
      {
        run: {
          id,
          tenant: row.tenant,
          labels: { ...row.labels, ...labels },
          forkedFrom: runId,
          borrowed: [...new Set(refsIn(entries).map((ref) => ref.id))],
          shares: { source: runId, steps: [...shared.keys()] }
        },
        flow,
        entries,
        summary
      },
      ({ facts: { forked } }) => Effect.succeed(forked?.from === runId && forked.at === from)
    )
    if ("gone" in made) return yield* noSuchRun(runId)
    if (!("released" in made)) return id
    lost.push(...made.released.map((step) => shared.get(step)!))
  }
})
