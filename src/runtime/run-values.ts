import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import * as Schema from "effect/Schema"
import type { FlowGraph, NodeStep } from "../graph/graph.ts"
import type { Program } from "../graph/model-work.ts"
import { confirmStep, escalationStep, fallbackStep, noWork, questionOf, sideStep } from "../graph/side-steps.ts"
import { type Placed, placesIn } from "../graph/traverse.ts"
import { isRef, type TextRef } from "../journal/entries.ts"
import type { Journal } from "../journal/journal.ts"
import { patternOf, prefixIn, readOfGiven, type Source, splitLast, splitSource, stepPath } from "../journal/path.ts"
import { isList, type Place, type Value } from "../journal/place.ts"
import { memoize } from "../memoize.ts"
import { type Cell, type Cells, type Items, itemsOf, ListCell, readAll, RecordCell, TextCell } from "../values/cell.ts"
import { type Codec, codecOf } from "../values/codec.ts"

/** A value of the journal in a context. It is read from the store only once a step needs it. */
class Unloaded implements Cell {
  readonly value: Value
  readonly source: Source
  loaded: Cell | undefined

  constructor(value: Value) {
    this.value = value
    this.source = value.source
  }

  get text(): never {
    return this.read()
  }

  read(): never {
    throw new Error(`"${this.source}" was read before it was loaded.`)
  }
}

export const cellOf = (value: Value): Cell =>
  "data" in value && typeof value.data === "object" && !isRef(value.data) ? value.data : new Unloaded(value)

export const cellsOf = (values: Iterable<readonly [string, Value | null | undefined]> = []): Cells => {
  const cells = new Map<string, Cell>()
  for (const [name, value] of values) if (value) cells.set(name, cellOf(value))
  return cells
}

/** What a node that has completed wrote, by its own names. */
export const writesAt = (place: Place, { writes }: NodeStep): Cells =>
  cellsOf(writes.map(({ name, key }) => [name, place.end?.writes ? place.own?.get(name) : place.keys?.get(key)]))

export const allLoaded = (cells: Iterable<Cell | undefined>): boolean => {
  for (const cell of cells) if (cell instanceof Unloaded) return false
  return true
}

type Steps = ReadonlyMap<string, Placed["step"]>

const byPattern = (places: Iterable<Placed>): Steps =>
  new Map(Array.from(places, ({ pattern, step }) => [pattern, step]))

export const stepsOf: (flow: FlowGraph) => Steps = memoize((flow: FlowGraph) => byPattern(placesIn(flow.steps)))

/** The role that the question at a path needs. One that stands in for another wait needs that one's too. */
export const rolesAt = (flow: FlowGraph, path: string, step: NodeStep): ReadonlyArray<string> => {
  const roles = [questionOf(step)?.role]
  for (let inner = path; roles[0] === undefined && inner !== "";) {
    const [outer, last] = splitLast(inner)
    const replaced = last.kind === "side" && last.side === "fallback" ? stepsOf(flow).get(patternOf(outer)) : undefined
    if (replaced?.kind === "node") roles[0] = questionOf(replaced)?.role
    inner = outer
  }
  return roles.filter((role) => role !== undefined)
}

/** The signals with this id, wherever they stand in a flow. */
export const signalsOf = (flow: FlowGraph, id: string): ReadonlyArray<NodeStep> =>
  Array.from(stepsOf(flow).values()).filter(
    (step): step is NodeStep => step.kind === "node" && step.work.kind === "signal" && step.id === id
  )

const plainJson = (): Codec => codecOf(Schema.Unknown)
const itemsIn: (array: Cell) => Items = memoize(itemsOf)

// By journal, since a paused run that stays in memory keeps some of its cells.
const refsOf = memoize<Journal, WeakMap<Cell, TextRef>>(() => new WeakMap())

/** For an item that a streaming map was handed, by the node just before it. */
const itemCodec = (steps: Steps, pattern: string): Codec => {
  const [map, [block]] = [steps.get(pattern), splitLast(pattern)]
  const patterns = [...steps.keys()].filter((each) => splitLast(each)[0] === block)
  const producer = steps.get(patterns[patterns.indexOf(pattern) - 1] ?? "")
  const write =
    map?.kind === "map" && producer?.kind === "node" ? producer.writes.find(({ key }) => key === map.over) : undefined
  return write === undefined ? plainJson() : codecOf(write.schema).element
}

/** Gives the long texts that these refer to, in order. */
export type TextLoader<E> = (refs: ReadonlyArray<TextRef>) => Effect.Effect<ReadonlyArray<string>, E>

/** Takes values out of a run's journal, with the schemas that its flow gives them. */
export class ValueReader<E = never> {
  readonly flow: FlowGraph
  readonly journal: Journal
  /** The long text that each cell was read from, or has been stored as. */
  readonly refs: WeakMap<Cell, TextRef>
  /** Open while nothing is on its way from the store. */
  readonly atRest: Latch.Latch = Latch.makeUnsafe(true)
  readonly #loadTexts: TextLoader<E>
  readonly #chosenSteps = new WeakMap<Place, Steps>()

  constructor(flow: FlowGraph, journal: Journal, loadTexts: TextLoader<E>) {
    this.flow = flow
    this.journal = journal
    this.refs = refsOf(journal)
    let loads = 0
    const done = Effect.sync(() => --loads === 0 && this.atRest.openUnsafe())
    this.#loadTexts = (refs) =>
      Effect.suspend(() => {
        loads++
        this.atRest.closeUnsafe()
        return Effect.ensuring(loadTexts(refs), done)
      })
  }

  /** These cells of the journal, with those that they were made from in their places. */
  withKnown(cells: Cells, known: Cells): Cells {
    const all = new Map(cells)
    for (const [name, cell] of known) {
      const stored = cells.get(name)
      if (!(stored instanceof Unloaded && "data" in stored.value)) continue
      if (isRef(stored.value.data)) this.refs.set(cell, stored.value.data)
      cell.source = stored.source
      all.set(name, cell)
    }
    return all
  }

  /** The same cells, ready to be read. */
  load(cells: Cells): Effect.Effect<Cells, E> {
    if (allLoaded(cells.values())) return Effect.succeed(cells)
    return Effect.map(
      this.loadAll([...cells.values()]),
      (loaded) => new Map(cells.keys().map((name, at) => [name, loaded[at]!]))
    )
  }

  loadAll(cells: ReadonlyArray<Cell | undefined>): Effect.Effect<ReadonlyArray<Cell | undefined>, E> {
    return allLoaded(cells) ? Effect.succeed(cells) : Effect.gen(() => this.#loading(cells))
  }

  // A method, since a generator function that is made for each run gives V8 a new shape each time.
  *#loading(cells: ReadonlyArray<Cell | undefined>): Effect.fn.Return<ReadonlyArray<Cell | undefined>, E> {
    const wanted = cells.filter((cell): cell is Unloaded => cell instanceof Unloaded && cell.loaded === undefined)
    const leaves = new Set(wanted.flatMap(({ value }) => leavesOf(value)))
    const refs = [...leaves].map(({ data }) => data).filter(isRef)
    const texts = refs.length === 0 ? [] : yield* this.#loadTexts(refs)
    const textOf = new Map(refs.map((ref, at) => [ref, texts[at]!]))
    const made = new Map<Value, Cell>()
    for (const leaf of leaves) {
      const { data, source } = leaf
      if (typeof data === "object" && !isRef(data)) made.set(leaf, data)
      else {
        const cell = new TextCell(yield* this.codecOf(leaf), typeof data === "string" ? data : textOf.get(data)!)
        if (typeof data === "object") this.refs.set(cell, data)
        made.set(leaf, Object.assign(cell, { source }))
      }
    }
    for (const cell of wanted) cell.loaded ??= assemble(cell.value, made)
    return cells.map((cell) => (cell instanceof Unloaded ? cell.loaded : cell))
  }

  /** The codec that wrote a value. What keyflow itself wrote, such as an error or a race's winner, is plain JSON. */
  codecOf({ source, replaces }: Pick<Leaf, "source" | "replaces">): Effect.Effect<Codec, E> {
    const { path, name } = splitSource(source)
    const { input, carry = [] } = this.flow
    const [outer, last] = splitLast(path)
    if (last.kind === "index")
      return Effect.map(this.#stepsAround(outer), (steps) => itemCodec(steps, patternOf(outer)))
    const read = readOfGiven(name)
    const fields = Effect.map(path === "" ? Effect.undefined : this.nodeAt(path), (step) =>
      path === "" ? [...input, ...carry] : read === undefined ? step?.writes : step?.reads
    )
    return Effect.flatMap(fields, (list) => {
      const schema = list?.find((field) => field.name === (read ?? name))?.schema
      if (schema !== undefined) return Effect.succeed(codecOf(schema))
      return replaces === undefined
        ? Effect.succeed(plainJson())
        : Effect.map(this.loadAll([cellOf(replaces)]), ([cell]) => cell?.codec ?? plainJson())
    })
  }

  /** The node at a path, in today's code. A side step that is found this way can be asked about, but not run. */
  nodeAt(path: string): Effect.Effect<NodeStep | undefined, E> {
    return Effect.flatMap(this.#stepsAround(path), (steps) => {
      const step = steps.get(patternOf(path))
      const [outer, last] = splitLast(path)
      if (step !== undefined || last.kind !== "side") return Effect.succeed(step?.kind === "node" ? step : undefined)
      return Effect.map(this.nodeAt(outer), (node) => {
        if (node === undefined) return undefined
        if (last.side === "confirm") return confirmStep(node, [])
        if (last.side === "escalation") return escalationStep(node)
        return last.side === "fallback" ? node.policy.fallback && fallbackStep(node, noWork) : sideStep(node, noWork)
      })
    })
  }

  /** The steps that the program at a place may perform, by their patterns, now that its first step has ended. */
  stepsIn(place: Place, program: Program): Effect.Effect<Steps | undefined, E> {
    const first = place.children?.find(({ chosen }) => chosen)
    const { partsAfter } = program
    if (partsAfter === undefined || first?.end === undefined) return Effect.undefined
    if (this.#chosenSteps.has(place)) return Effect.succeed(this.#chosenSteps.get(place))
    return Effect.map(this.load(cellsOf(first.own)), (writes) => {
      const parts = [...program.parts, ...partsAfter(readAll(writes))]
      const steps = byPattern(
        parts.flatMap((part) => [...placesIn([part.step], prefixIn(stepPath(patternOf(place.path), part.place)))])
      )
      this.#chosenSteps.set(place, steps)
      return steps
    })
  }

  /** The flow's steps, or those of the plan that a path lies in. */
  #stepsAround(path: string): Effect.Effect<Steps, E> {
    for (let inner = path; inner !== ""; inner = splitLast(inner)[0]) {
      const place = this.journal.at(inner)
      const program =
        place?.chosen && place !== place.parent?.children?.find(({ chosen }) => chosen) ? place.parent : undefined
      if (program !== undefined) {
        return Effect.flatMap(this.nodeAt(program.path), (node) =>
          Effect.flatMap(node?.work.kind === "program" ? this.stepsIn(program, node.work) : Effect.undefined, (steps) =>
            steps === undefined ? this.#stepsAround(program.path) : Effect.succeed(steps)
          )
        )
      }
    }
    return Effect.succeed(stepsOf(this.flow))
  }
}

type Leaf = Extract<Value, { readonly data: unknown }>

const leavesOf = (value: Value | null): ReadonlyArray<Leaf> => {
  if (value === null) return []
  if ("data" in value) return [value]
  return "array" in value ? leavesOf(value.array) : Object.values(value.parts).flatMap(leavesOf)
}

const assemble = (value: Value, made: Map<Value, Cell>): Cell => {
  let cell = made.get(value)
  if (cell !== undefined || "data" in value) return cell!
  if ("array" in value) cell = itemsIn(assemble(value.array, made)).at(value.index)
  else if (isList(value.parts))
    cell = new ListCell(value.parts.map((part) => (part ? assemble(part, made) : undefined)))
  else cell = new RecordCell(new Map(Object.entries(value.parts).map(([name, part]) => [name, assemble(part, made)])))
  made.set(value, cell)
  return Object.assign(cell, { source: value.source })
}
