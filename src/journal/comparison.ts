// Goes through a flow beside a whole journal, and says where the run could not have come about under that flow.
import type {
  Block,
  BranchStep,
  Field,
  FlowGraph,
  LoopStep,
  MapStep,
  NodeStep,
  ParallelStep,
  RaceStep,
  Read,
  Step
} from "../graph/graph.ts"
import { answerFields, fallbackStep, noWork } from "../graph/side-steps.ts"
import { schemasOf } from "../graph/signature.ts"
import { keysWrittenBy } from "../graph/traverse.ts"
import type { ByName, Data } from "./entries.ts"
import { nodeKindOf } from "./events.ts"
import type { Journal } from "./journal.ts"
import { armPath, givenName, patternOf, prefixIn, type Source, sourceAt, splitSource } from "./path.ts"
import { isList, type Place } from "./place.ts"

/** Stored values that are still to be held against today's schemas. */
export interface StoredValues {
  /** Begins the sentence about one of them. */
  readonly subject: (name: string) => string
  readonly fields: ReadonlyArray<Field>
  readonly values: ByName<Data>
  readonly schemas: ByName<string> | undefined
}

/** Where each key's value would come from today. */
type Context = Map<string, Source | undefined>

interface Around {
  /** The completed container that the block ran to its end in. */
  readonly done?: string | undefined
  /** The journal gives this block's keys as they were written, and not by today's names. */
  readonly keyed: boolean
}

type Container = BranchStep | ParallelStep | RaceStep | MapStep | LoopStep

const byName = (reads: ReadonlyArray<Pick<Read, "name" | "key">>, context: Context): Context =>
  new Map(reads.map(({ name, key }) => [name, context.get(key)]))

/** Nothing in it can run or be undone any more, and nothing of it is read. */
const isSpent = (place: Place): boolean => place.end !== undefined && place.owes === 0

export class Comparison {
  readonly values: Array<StoredValues> = []
  /** The steps of programs. Finding each in today's code may take the store, so that is left to the caller. */
  readonly chosen: Array<Place> = []
  readonly #journal: Journal
  readonly #sentences = new Map<string, string>()

  constructor(journal: Journal, { input, carry = [], steps }: FlowGraph) {
    const { root, created, facts } = (this.#journal = journal)
    this.values.push({
      subject: (name) => `The stored input "${name}"`,
      fields: input,
      values: created.input,
      schemas: created.schemas
    })
    if (facts.carried !== undefined) {
      const [fields, { writes, schemas }] = [carry.map((field) => ({ ...field, optional: true })), facts.carried]
      this.values.push({ subject: (name) => `The carried "${name}"`, fields, values: writes, schemas })
    }
    const context: Context = new Map([...input, ...carry].map(({ name }) => [name, root.own?.get(name)?.source]))
    this.#block(steps, "", context, { keyed: false })
  }

  get differences(): ReadonlyArray<string> {
    return [...this.#sentences.values()]
  }

  /** Says each thing once, however many items or rounds it holds for. */
  differs(sentence: string): void {
    if (!this.#sentences.has(patternOf(sentence))) this.#sentences.set(patternOf(sentence), sentence)
  }

  chosenStep(place: Place, step: NodeStep | undefined): void {
    if (step === undefined) return this.#lost(place)
    const reads = (place.started ?? place.beside("confirm")?.started)?.reads ?? {}
    this.#node(step, place, new Map(step.reads.map(({ name, key }) => [key, reads[name]?.from])), { keyed: false })
  }

  /** Names the first step that has begun in a place which today's code lacks. */
  #lost(place: Place): void {
    const first = (place.started ?? place.end) ? place : (place.steps[0] ?? place)
    this.differs(`"${first.path}" has begun, and has been removed or renamed.`)
  }

  #same(a: Source | null | undefined, b: Source | null | undefined): boolean {
    return a === b || this.#journal.originalOf(a) === this.#journal.originalOf(b)
  }

  /** Gives true if the flow leaves at an `arm.end()` in the block. */
  #block(block: Block, path: string, context: Context, around: Around): boolean {
    const prefix = prefixIn(path)
    const unmet = new Set(this.#journal.at(path)?.steps.filter(({ chosen }) => !chosen))
    let [latest, added, leaves]: [Place | undefined, string | undefined, boolean] = [undefined, undefined, false]
    for (const step of block) {
      if (step.kind === "fail" && around.done !== undefined)
        this.differs(`"${path}" would now fail, and it has completed.`)
      if (!("id" in step))
        leaves ||= step.kind === "end" && added === undefined && (latest?.end !== undefined || !latest)
      if (!("id" in step) || leaves) break
      const place = this.#journal.at(prefix + step.id)
      if (place === undefined || !unmet.delete(place)) {
        added ??= prefix + step.id
        continue
      }
      if (added !== undefined)
        this.differs(`"${added}" has been added or moved before "${place.path}", which has begun.`)
      if (latest !== undefined && latest.first > place.first)
        this.differs(`"${latest.path}" has been moved before "${place.path}".`)
      ;[latest, added, leaves] = [place, undefined, this.#step(step, place, context, around)]
    }
    for (const place of unmet.values().take(1)) {
      if (block.some((step) => "id" in step && prefix + step.id === place.path))
        this.differs(`"${place.path}" has begun, and can no longer be reached.`)
      else this.#lost(place)
    }
    if (added !== undefined && around.done !== undefined)
      this.differs(`"${added}" has been added inside "${around.done}", which has completed.`)
    return leaves
  }

  #step(step: Extract<Step, { readonly id: string }>, place: Place, context: Context, around: Around): boolean {
    const [was, kind] = [place.started?.kind, step.kind === "node" ? nodeKindOf(step) : step.kind]
    if (was !== undefined && was !== kind)
      this.differs(`"${place.path}" began as a step of kind ${was}, and is now of kind ${kind}.`)
    else if (step.kind === "node") this.#node(step, place, context, around)
    else return this.#container(step, place, context)
    return false
  }

  #compareReads(path: string, { started }: Place, reads: Context, all: boolean): void {
    for (const [name, source] of started === undefined ? [] : reads) {
      const then = started?.reads?.[name]?.from
      const wasDefault =
        source === undefined && then !== undefined && splitSource(then).name === givenName(name, "model")
      if ((then !== undefined || all) && !wasDefault && !this.#same(then, source))
        this.differs(`"${path}" would now read a "${name}" that it did not begin with.`)
    }
  }

  #node(step: NodeStep, place: Place, context: Context, around: Around): void {
    const { path, end, recovering } = place
    const { work, policy } = step
    const reads = byName(step.reads, context)
    const via = end?.type === "completed" ? end.via : undefined
    const fellBack = end?.type === "completed" ? via === "fallback" : recovering?.by === "fallback" && end === undefined
    if (fellBack && policy.fallback === undefined) this.differs(`"${path}" used a fallback that it no longer has.`)
    if (
      (end?.type === "skipped" || recovering?.by === "skip") &&
      policy.skipIf === undefined &&
      policy.onFailure !== "skip"
    )
      this.differs(`"${path}" was skipped, and no longer may be.`)
    if (place.isOwed && policy.compensate === undefined)
      this.differs(`"${path}" has begun, and has lost its compensate.`)
    else if (place.isOwed) this.#compareReads(path, place, reads, true)
    if (end === undefined) this.#questions(step, place, reads)

    const ownWay = end === undefined || (end.type === "completed" && via === undefined)
    let made: Context = new Map(step.writes.map(({ name }) => [name, place.own?.get(name)?.source]))
    if (work.kind === "flow" && (ownWay || place.owes > 0)) {
      const inner = new Map(reads)
      this.#block(work.flow.steps, path, inner, { keyed: false, done: ownWay && end !== undefined ? path : undefined })
      if (ownWay) made = inner
    }
    if (work.kind === "program")
      for (const each of place.steps) if (end === undefined || each.owes > 0) this.chosen.push(each)
    const fallback = place.beside("fallback")
    if (fallback !== undefined && policy.fallback === undefined && fallback.owes > 0) this.#lost(fallback)
    if (fallback !== undefined && policy.fallback !== undefined && (fellBack || fallback.owes > 0)) {
      const inner = new Map(reads)
      this.#node(fallbackStep(step, noWork), fallback, inner, { keyed: false })
      if (via === "fallback") made = inner
    }
    if (end !== undefined) this.#leave(step, place, made, context, around)
  }

  /** Whoever answers an open question, or has confirmed a node, decides on what they were shown. */
  #questions(step: NodeStep, place: Place, reads: Context): void {
    const [{ path, waiting }, confirm] = [place, place.beside("confirm")]
    if (confirm !== undefined && confirm.end === undefined && !step.policy.confirm) this.#lost(confirm)
    if (confirm !== undefined && !place.chosen) this.#compareReads(confirm.path, confirm, reads, true)
    if (waiting === undefined) return
    this.#compareReads(path, place, reads, false)
    const [asked, fields] = [waiting.schemas, answerFields(step)]
    if (asked === undefined || !this.#journal.waits.has(place)) return
    const [changed] = [
      ...Object.keys(asked).filter((name) => asked[name] !== schemasOf(fields)[name]),
      ...fields.filter(({ name, optional }) => !optional && !Object.hasOwn(asked, name)).map(({ name }) => name)
    ]
    if (changed !== undefined) this.differs(`"${path}" is open, and the "${changed}" of its answer has changed.`)
  }

  /** Puts the writes of a node that has ended in the context. */
  #leave(step: NodeStep, place: Place, made: Context, context: Context, { keyed }: Around): void {
    const { path, keys = new Map() } = place
    const end = place.end!
    const { errorInto } = step.policy
    const written: Context =
      end.type === "completed"
        ? new Map(step.writes.map(({ name, key }) => [key, made.get(name)]))
        : new Map(end.failure && errorInto !== undefined ? [[errorInto, sourceAt(path, errorInto)]] : [])
    const isOwn = end.type === "completed" && end.writes !== undefined
    if (isOwn) {
      const subject = (name: string): string => `"${path}" has a stored "${name}" that`
      this.values.push({ subject, fields: step.writes, values: end.writes, schemas: end.schemas })
    }
    if (keyed || !isOwn) {
      const dropped = [...keys.keys()].filter((key) => keyed && context.has(key) && !keysWrittenBy(step).includes(key))
      const moved = [...written]
        .filter(([key, source]) => !this.#same(source, keys.get(key)?.source))
        .map(([key]) => key)
      for (const key of [...moved, ...dropped])
        this.differs(`"${path}" has ended, and would now leave another "${key}".`)
    }
    for (const [key, source] of written) context.set(key, source)
  }

  #container(step: Container, place: Place, context: Context): boolean {
    const { path, end } = place
    const around = { keyed: true, done: end && path }
    let leaves = false
    switch (step.kind) {
      case "branch":
        leaves = this.#branch(step, place, context, around)
        break
      case "parallel":
      case "race":
        this.#arms(step, place, context, around)
        break
      case "map":
        this.#map(step, place, context, around)
        break
      case "loop":
        for (const round of place.steps) {
          for (const key of place.started?.resets ?? []) context.delete(key)
          leaves = this.#block(
            step.body,
            round.path,
            context,
            round === place.steps.at(-1) ? around : { keyed: true, done: round.path }
          )
        }
        break
      default:
        step satisfies never
    }
    if (end === undefined) return false
    place.keys?.forEach((value, key) => context.set(key, value?.source))
    const left = end.type === "completed" && end.leaves === true
    const { status } = this.#journal.facts
    const isOver =
      this.#flowAround(place).end !== undefined || (status?.type === "ended" && status.status === "completed")
    if (left !== leaves && !isOver)
      this.differs(`"${path}" has completed, and would now ${leaves ? "end" : "not end"} its flow.`)
    return leaves
  }

  #flowAround({ parent }: Place): Place {
    return parent!.parent === undefined || ["subflow", "fallback"].includes(parent!.kind)
      ? parent!
      : this.#flowAround(parent!)
  }

  #branch({ selector, arms, otherwise }: BranchStep, place: Place, context: Context, around: Around): boolean {
    const { path, chose } = place
    if (selector.kind !== "choose")
      this.#compareReads(path, place, new Map([[selector.key, context.get(selector.key)]]), true)
    if (chose === undefined) return false
    const block = chose.arm === null ? otherwise : arms.find(({ name }) => name === chose.arm)?.steps
    if (block !== undefined) return this.#block(block, armPath(path, chose.arm), context, around)
    this.differs(`"${path}" took the arm "${chose.arm ?? "otherwise"}", which it no longer has.`)
    return false
  }

  #arms(step: ParallelStep | RaceStep, place: Place, context: Context, around: Around): void {
    const { path, chose, end } = place
    const paths = new Map(step.arms.map((arm) => [armPath(path, arm.name), arm]))
    for (const arm of place.steps) if (!paths.has(arm.path) && !isSpent(arm)) this.#lost(arm)
    if (chose !== undefined && !step.arms.some(({ name }) => name === chose.arm))
      this.differs(`"${path}" was won by the arm "${chose.arm}", which it no longer has.`)
    for (const [at, { name, steps }] of paths) {
      const arm = this.#journal.at(at)
      const done = step.kind === "parallel" ? around.done : chose?.arm === name ? path : undefined
      if (arm === undefined || !isSpent(arm)) this.#block(steps, at, new Map(context), { keyed: true, done })
    }
    const gathers = step.kind === "parallel" ? step.partition : step.into === undefined ? [] : [step.into]
    const sets = Object.keys(end?.sets ?? {})
    const changed = [
      ...gathers.filter((key) => !sets.includes(key)),
      ...(step.kind === "parallel" ? sets.filter((key) => !gathers.includes(key)) : [])
    ]
    if (end !== undefined)
      for (const key of changed) this.differs(`"${path}" has ended, and would now leave another "${key}".`)
  }

  #map(
    { over, as, body, collect, stream = false, onItemFailure, failuresInto }: MapStep,
    place: Place,
    context: Context,
    around: Around
  ): void {
    const { path, started, end } = place
    const streamed = Object.keys(started?.reads ?? {}).length === 0
    if (!streamed) this.#compareReads(path, place, new Map([[over, context.get(over)]]), true)
    if (started !== undefined && (started.as !== as || (end === undefined && streamed !== stream)))
      this.differs(`"${path}" has begun, and would now take its items in another way.`)
    const rows: Array<Context> = []
    for (const item of place.steps.toSorted((a, b) => a.index! - b.index!)) {
      const wasSkipped =
        item.end?.type === "skipped" ? item.end.failure !== undefined : item.recovering !== undefined && !streamed
      if (wasSkipped && onItemFailure !== "skip") this.differs(`"${item.path}" was skipped, and no longer may be.`)
      if (item.end?.type === "skipped" && item.owes === 0) continue
      const own = new Map(context).set(as, sourceAt(item.path, as))
      this.#block(body, item.path, own, {
        keyed: true,
        done: item.recovering ? undefined : (around.done ?? (item.end && item.path))
      })
      rows.push(own)
    }
    if (end === undefined) return
    const collected = ({ into, from }: MapStep["collect"][number]): boolean => {
      const parts = end.gathered?.[into]
      if (parts === undefined || !isList(parts)) return false
      // A streaming map's items are not in the order of its array.
      return streamed || rows.length !== parts.length || rows.every((row, at) => this.#same(row.get(from), parts[at]))
    }
    const changed = [
      ...collect.filter((each) => !collected(each)).map(({ into }) => into),
      ...(failuresInto === undefined || end.sets?.[failuresInto] ? [] : [failuresInto])
    ]
    for (const key of changed) this.differs(`"${path}" has ended, and would now leave another "${key}".`)
  }
}
