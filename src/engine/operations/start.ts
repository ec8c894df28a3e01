import { randomUUID } from "node:crypto"
import { isDeepStrictEqual } from "node:util"
import * as Effect from "effect/Effect"
import type * as Tracer from "effect/Tracer"
import type { FlowGraph, Labels } from "../../graph/graph.ts"
import { schemasOf, signatureOf } from "../../graph/signature.ts"
import type { Budget } from "../../graph/usage.ts"
import { encodeRow } from "../../journal/encoding.ts"
import type { ByName, Recorded, Stored } from "../../journal/entries.ts"
import type { InvalidInput } from "../../journal/errors.ts"
import { Journal } from "../../journal/journal.ts"
import { acceptInput, checkBudget, decodeInput, labelsOf } from "../../runtime/input.ts"
import { linkTo } from "../../runtime/spans.ts"
import { ValueWriter } from "../../runtime/value-writer.ts"
import { recastAll, toTexts } from "../../values/fields.ts"
import type { Cells, Texts } from "../../values/index.ts"
import type { Surroundings } from "../active-run.ts"
import type { Core } from "../core.ts"
import { type NoSuchRun, RunExists, type UnknownFlow } from "../errors.ts"
import { checkLabels } from "../options.ts"
import { versionOf } from "../registry.ts"
import type { Created, NewRun, RunRow, StoreError } from "../store.ts"
import type { Summary } from "../summary.ts"

/** How a run is started. */
export interface StartOptions {
  /** A random UUID by default. Ids are shared by all tenants, and have at most 200 characters. */
  readonly id?: string | undefined
  /** Whom the run belongs to. */
  readonly tenant?: string | undefined
  /** A name within the flow and tenant. A thread's runs go one at a time, in order, each under the newest version. */
  readonly thread?: string | undefined
  /** Up to 20 strings of up to 200 characters, by which the run can be found. They are added to the flow's own. */
  readonly labels?: Labels | undefined
  /** The input is in JSON form, in which a date or a bigint is a string. */
  readonly json?: boolean | undefined
  /** The most that the run's model calls may use. */
  readonly budget?: Budget | undefined
  /** Who starts it. */
  readonly by?: string | undefined
  /** The ids of the tools that it may use: of the nodes that a model calls, and those that send. All by default. */
  readonly tools?: ReadonlyArray<string> | undefined
}

/** Whether two sets of values are equal, whatever the order of their objects' keys. */
export const sameTexts = (a: Texts, b: Texts): boolean => {
  const parsed = (texts: Texts): unknown =>
    new Map(Object.entries(texts).map(([name, text]) => [name, JSON.parse(text)]))
  return isDeepStrictEqual(parsed(a), parsed(b))
}

/** A run that is about to be stored. */
export interface RunToCreate {
  readonly run: Omit<NewRun, "flow" | "version" | "createdAt" | "summary">
  readonly flow: FlowGraph
  readonly entries: ReadonlyArray<Recorded>
  readonly summary: Summary
  readonly input?: Cells
}

type CreateError = InvalidInput | RunExists | NoSuchRun | StoreError
type IsSame = (existing: Journal) => Effect.Effect<boolean, StoreError>

/** Fails unless the run that has the id is this very one. */
const refuseOther = (
  { journals }: Core,
  { run, flow }: RunToCreate,
  existing: RunRow,
  isSame: IsSame
): Effect.Effect<void, CreateError> => {
  const exists = (how: string) =>
    Effect.fail(new RunExists({ runId: run.id, message: `The run "${run.id}" exists already${how}.` }))
  // Nothing is told of another tenant's run.
  if (existing.tenant !== run.tenant) return exists("")
  if (existing.flow !== flow.id) return exists(`, with the flow "${existing.flow}"`)
  if (existing.thread !== run.thread) return exists(", in another thread")
  return Effect.flatMap(
    Effect.flatMap(journals.load(run.id), ({ journal }) => isSame(journal)),
    (same) => (same ? Effect.void : exists(", with another input"))
  )
}

// No generators on the way to the store: V8 warms one up only as its calls end, and a flood of starts all end late.

/** Stores a run with these first entries and sets it going. If its id is taken, `isSame` says whether by this run. */
export const createRun = (core: Core, wanted: RunToCreate, isSame: IsSame): Effect.Effect<Created, CreateError> => {
  const { store, registry, worker, now } = core
  const { run: given, flow, entries, input } = wanted
  const admit = (labels: Labels): Effect.Effect<Created, CreateError> => {
    const summary = Object.assign({}, wanted.summary, { code: registry.codeOf(flow) })
    const own = { labels, flow: flow.id, version: flow.version, createdAt: now(), summary: JSON.stringify(summary) }
    const run = Object.assign({}, given, own)
    const row = encodeRow(entries)
    const journal = new Journal()
    for (const entry of entries) journal.apply(entry)
    const folded = { key: 0, journal, snapshotSize: 0, tailSize: row.entry.length, valueSize: 0 }
    return worker.admit({ run, flow, folded, summary, input }, (isOwn) => store.create(run, [row], isOwn))
  }
  const labelled = given.labels === undefined ? Effect.succeed({}) : checkLabels(flow.id, given.labels)
  return Effect.flatMap(Effect.flatMap(labelled, admit), (created): Effect.Effect<Created, CreateError> =>
    "existing" in created
      ? Effect.as(refuseOther(core, wanted, created.existing, isSame), created)
      : Effect.succeed(created)
  )
}

/** A spawned run has a `parent`. */
type NewRunOptions = StartOptions & Pick<NewRun, "parent">

const newRun = (
  core: Core,
  flow: FlowGraph,
  cells: Cells,
  { id = randomUUID(), budget, by, tools, labels, tenant, thread, parent }: NewRunOptions,
  span: Tracer.AnySpan | undefined
): RunToCreate => {
  const secrets = { salt: randomUUID(), nonce: randomUUID() }
  const values = new ValueWriter(secrets, new WeakMap(), (textId, text) => core.texts.remember(textId, text))
  const created: Recorded = {
    type: "created",
    path: "",
    seq: 1,
    time: core.now(),
    input: values.keepAll(cells),
    schemas: schemasOf(flow.input),
    signature: signatureOf(flow),
    salt: secrets.salt,
    nonce: secrets.nonce,
    by,
    tools,
    definition: flow.definition?.text,
    trace: span && linkTo(span)
  }
  const summary = { budget, startedBy: by, defined: flow.definition && (true as const) }
  const run = { id, tenant, thread, parent, labels, texts: values.rows }
  return { run, flow, entries: [created], summary, input: cells }
}

/** Starts a run from an input that has been checked. */
const startChecked = (
  core: Core,
  flow: FlowGraph,
  cells: Cells,
  options: NewRunOptions
): Effect.Effect<string, CreateError> => {
  const hasSameInput: IsSame = ({ created }) =>
    Effect.map(core.texts.textsOf(created.input as ByName<Stored>), (input) => sameTexts(input, toTexts(cells)))
  const create = (labelled: NewRunOptions): Effect.Effect<string, CreateError> =>
    Effect.withFiber((fiber) => {
      const wanted = newRun(core, flow, cells, labelled, core.traced ? fiber.cache.span : undefined)
      return Effect.as(createRun(core, wanted, hasSameInput), wanted.run.id)
    })
  return flow.labels === undefined
    ? create(options)
    : Effect.flatMap(labelsOf(flow, cells), (own) => create({ ...options, labels: { ...own, ...options.labels } }))
}

/** Starts a run's child, with that run's tenant and rights. */
export const spawn = (
  core: Core,
  ...[parent, flow, input, id]: Parameters<Surroundings["spawn"]>
): Effect.Effect<string, CreateError> => {
  const { by, tools } = parent.journal.created
  const held = core.registry.find(versionOf(flow)) ?? flow
  return startChecked(core, held, recastAll(held.input, input), {
    id,
    by,
    tools,
    tenant: parent.tenant,
    parent: parent.lease.id
  })
}

export const start = (
  core: Core,
  given: FlowGraph,
  values: unknown,
  options: StartOptions
): Effect.Effect<string, CreateError | UnknownFlow> => {
  const found = Effect.flatMap(checkBudget(options.budget), () => {
    const newest = options.thread === undefined ? undefined : core.registry.newest(given.id)
    return newest ? Effect.succeed(newest) : core.registry.require({ flow: given.id, version: given.version })
  })
  return Effect.flatMap(found, (flow) =>
    Effect.suspend((): Effect.Effect<unknown, InvalidInput> =>
      options.json ? decodeInput(flow, values) : Effect.succeed(values)
    ).pipe(
      Effect.flatMap((checked) => acceptInput(flow.input, checked, `The input of "${flow.id}"`, core.maxValueBytes)),
      Effect.flatMap((input) => startChecked(core, flow, input, options))
    )
  )
}
