import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import * as Result from "effect/Result"
import type { Field, Values } from "../../graph/graph.ts"
import { decodeRows } from "../../journal/encoding.ts"
import { type ByName, mapValues, type Stored } from "../../journal/entries.ts"
import { cellsOf } from "../../runtime/run-values.ts"
import { fromTexts } from "../../values/fields.ts"
import { jsonOfText, readAll, type Texts } from "../../values/index.ts"
import { type Core, whileOpen } from "../core.ts"
import type { EngineClosed, NoSuchRun } from "../errors.ts"
import { waitsOf } from "../open-waits.ts"
import { realPause } from "../real-pause.ts"
import type { Run } from "../run-view.ts"
import { hasEnded } from "../status.ts"
import type { RunRow, StoreError } from "../store.ts"
import { noSuchRun, requireRow } from "../stored-run.ts"
import { hasSettled, listed, parseCarried, summaryOf } from "../summary.ts"

/** How `get` gives a run. */
export interface LookOptions {
  /** Gives the output in JSON form, in which a date or a bigint is a string. */
  readonly json?: boolean | undefined
  /** Adds the run's `input`. */
  readonly input?: boolean | undefined
}

/** How long `settled` waits, and how it gives the run. */
export interface SettledOptions extends LookOptions {
  /** After this long it gives the run as it stands. There is no limit by default. */
  readonly within?: Duration.Input | undefined
}

/** Values as these fields' schemas give them, or else in JSON form. */
const decoded = (fields: ReadonlyArray<Field> | undefined, texts: Texts): Values => {
  const cells = fields && fromTexts(fields, texts)
  const values = cells?.size === Object.keys(texts).length ? Result.try(() => readAll(cells)) : undefined
  return (values && Result.getOrUndefined(values)) ?? mapValues(texts, jsonOfText)
}

const inputOf = Effect.fnUntraced(function* (
  { store, registry, journals, texts }: Core,
  row: RunRow,
  json: boolean
): Effect.fn.Return<Values, NoSuchRun | StoreError> {
  const [created] = decodeRows(yield* store.journal(row.id, 0, 1))
  if (created?.type !== "created") return yield* noSuchRun(row.id)
  const flow = json
    ? undefined
    : summaryOf(row).defined
      ? yield* Effect.orElseSucceed(registry.flowOf(row, (yield* journals.load(row.id)).journal), () => undefined)
      : registry.find(row)
  return decoded(flow?.input, yield* texts.textsOf(created.input as ByName<Stored>))
})

const outputOf = Effect.fnUntraced(function* (
  { registry, journals, texts }: Core,
  row: RunRow,
  json: boolean
): Effect.fn.Return<Values | null, NoSuchRun | StoreError> {
  const { output: stored, ambiguous, defined } = summaryOf(row)
  if (stored === undefined) return null
  const output = yield* texts.textsOf(stored)
  if (json) return mapValues(output, jsonOfText)
  const journal = (ambiguous ?? defined) && (yield* journals.load(row.id)).journal
  const flow = journal
    ? yield* Effect.orElseSucceed(registry.flowOf(row, journal), () => undefined)
    : registry.find(row)
  const reader = flow && journal && ambiguous && texts.readerOf(flow, journal)
  if (!reader) return decoded(flow?.output, output)
  const cells = yield* reader.load(cellsOf(reader.journal.root.keys))
  const values = cells.size === Object.keys(output).length ? Result.try(() => readAll(cells)) : undefined
  return (values && Result.getOrUndefined(values)) ?? mapValues(output, jsonOfText)
})

/** The run that keeps this one from its thread's turn, if only an answer or a far timer can move that. */
const holderOf = (
  { store, now }: Core,
  { status, wakeAt, flow, thread, tenant }: RunRow
): Effect.Effect<string | undefined, StoreError> =>
  status !== "pending" || wakeAt !== null || thread === undefined
    ? Effect.undefined
    : Effect.map(store.list({ flow, thread, tenant: tenant ?? null, status: "paused", limit: 1 }), ([first]) =>
        first && hasSettled(first, now()) ? first.id : undefined
      )

const view = Effect.fnUntraced(function* (
  core: Core,
  row: RunRow,
  { json = false, input = false }: LookOptions
): Effect.fn.Return<Run, NoSuchRun | StoreError> {
  const waits = yield* waitsOf(core, row)
  const output = yield* outputOf(core, row, json)
  const behind = row.thread === undefined ? undefined : yield* holderOf(core, row)
  // A run's output is stored in the commit that completes it.
  const given = input && { input: yield* inputOf(core, row, json) }
  return Object.assign(listed(row), behind !== undefined && { behind }, given, { output, waits }) as Run
})

export const get = (core: Core, id: string, options: LookOptions = {}): Effect.Effect<Run, NoSuchRun | StoreError> =>
  Effect.flatMap(requireRow(core.store, id), (row) => view(core, row, options))

/** How `thread` finds and gives a thread's keys. */
export interface ThreadOptions extends Pick<LookOptions, "json"> {
  /** The tenant whose thread it is. */
  readonly tenant?: string | undefined
}

export const thread = Effect.fnUntraced(function* (
  { store, registry, texts: long }: Core,
  flow: string,
  name: string,
  { tenant, json }: ThreadOptions
): Effect.fn.Return<Values, StoreError> {
  const { values } = parseCarried(yield* store.carried(flow, name, tenant))
  const texts = yield* long.textsOf(values)
  const fields = json ? undefined : registry.newest(flow)?.carry
  const known = Object.entries(texts).filter(([key]) => fields?.some((field) => field.name === key) ?? true)
  return decoded(fields, Object.fromEntries(known))
})

/** Reads a run's row, and sets the run going here if it is due, belongs here, and this engine has its flow. */
export const attend = (core: Core, id: string): Effect.Effect<RunRow, NoSuchRun | StoreError | EngineClosed> =>
  whileOpen(core, () => {
    const { worker, store, registry } = core
    const trouble = worker.troubled.get(id)
    if (trouble !== undefined) return Effect.fail(trouble)
    return Effect.tap(requireRow(store, id), (row) =>
      Effect.sync(() => {
        const wakeAt = row.wakeAt ?? Infinity
        if (wakeAt <= core.now() && registry.holds(row) && worker.placement.isHere(id))
          worker.take({ id, tenant: row.tenant, wakeAt })
      })
    )
  })

interface Watch {
  readonly changed: Latch.Latch
  ended: RunRow | undefined
}

const untilSettled = Effect.fnUntraced(function* (core: Core, id: string, options: LookOptions, watch: Watch) {
  for (;;) {
    yield* watch.changed.await
    watch.changed.closeUnsafe()
    const row = watch.ended ?? (yield* attend(core, id))
    if (!hasSettled(row, core.now()) && (yield* holderOf(core, row)) === undefined) continue
    const run = yield* view(core, row, options)
    // An answer may have come between the two reads.
    if (hasEnded(row) || run.waits.length > 0 || (run.wakeAt ?? run.error ?? run.behind ?? null) !== null) return run
  }
})

const longestTimer = 2 ** 31 - 1

export const settled = (
  core: Core,
  id: string,
  options: SettledOptions = {}
): Effect.Effect<Run, NoSuchRun | StoreError | EngineClosed> =>
  Effect.suspend(() => {
    const { within } = options
    const { worker } = core
    const seen: Watch = { changed: Latch.makeUnsafe(!worker.active.has(id)), ended: undefined }
    const stopWatching = worker.watchers.add(id, {
      changed: (progress, ended) => {
        seen.ended = ended
        if (!progress) seen.changed.openUnsafe()
      }
    })
    const watch = untilSettled(core, id, options, seen)
    const bounded =
      within === undefined
        ? watch
        : Effect.raceFirst(
            watch,
            Effect.andThen(realPause(Math.min(Duration.toMillis(within), longestTimer)), get(core, id, options))
          )
    return Effect.ensuring(bounded, Effect.sync(stopWatching))
  })
