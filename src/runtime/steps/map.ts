import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import * as Schema from "effect/Schema"
import type { MapStep } from "../../graph/graph.ts"
import type { LiveBlock, LiveStep } from "../../graph/liveness.ts"
import { type Failure, isSkippable } from "../../journal/failure.ts"
import { indexPath, sourceAt } from "../../journal/path.ts"
import type { Place } from "../../journal/place.ts"
import { type Cell, type Cells, type Items, itemsOf, ListCell, makeCell, RecordCell } from "../../values/cell.ts"
import { codecOf } from "../../values/codec.ts"
import { enter, type Flowing, type Frame, type KeyContext, pick } from "../frame.ts"
import { errorCell, invalidRead } from "../node/contract.ts"
import { rollBack } from "../rollback.ts"
import type { RunState } from "../run-state.ts"
import { fanOut, type Spread } from "./fan-out.ts"
import { contain, type Finished, restoreKeys } from "./container.ts"
import { isAsleep, waking } from "./waking.ts"

type Row = ReadonlyArray<Cell | undefined>

/** Reads from the array that a map is over. */
export const readingItems = <A>({ over }: MapStep, path: string, read: () => A): Effect.Effect<A, Failure> =>
  Effect.try({ try: read, catch: (cause) => invalidRead(path, over, cause) })

/** The items of one execution of a map, by the index in their paths, and what has come of each. */
export class ItemWork {
  readonly #step: MapStep
  readonly #body: LiveBlock
  readonly #context: KeyContext
  readonly #run: RunState
  readonly #path: string
  readonly #itemAt: (index: number) => Cell
  readonly #outerKeys: ReadonlyArray<string>
  readonly #outcomes = new Map<number, Row | Failure>()
  /** Until its producer ends, a streamed item may yet be dropped, and so does not end. */
  #isKept: (index: number) => boolean

  constructor(
    step: MapStep,
    body: LiveBlock,
    context: KeyContext,
    run: RunState,
    path: string,
    itemAt: (index: number) => Cell
  ) {
    this.#step = step
    this.#body = body
    this.#context = context
    this.#run = run
    this.#path = path
    this.#itemAt = itemAt
    this.#isKept = () => run.journal !== undefined && !step.stream
    this.#outerKeys = [...body.reads, ...step.collect.map(({ from }) => from)]
  }

  pathOf(index: number): string {
    return indexPath(this.#path, index)
  }

  /** Works one item. If the map skips failures, the item is undone and listed rather than failing it. */
  run(index: number, outer: Frame): Effect.Effect<unknown, Failure> {
    const [path, frame] = [this.pathOf(index), { ...outer, parent: this.#path }]
    const place = this.#run.journal?.at(path)
    if (place?.end !== undefined) return Effect.void
    const skip = (failure: Failure): Effect.Effect<void, Failure> =>
      Effect.map(this.giveUp(index, frame, failure, true), () => {
        if (this.#step.failuresInto === undefined) this.#run.warn(path, `"${path}" failed and was left out.`)
        this.#outcomes.set(index, failure)
      })
    if (place?.recovering !== undefined) return skip(place.recovering.failure)
    const steps = Effect.flatMap(
      readingItems(this.#step, this.#path, () => this.#contextOf(index)),
      (own) =>
        Effect.map(frame.interpreter.runBlock(this.#body, own, enter(frame, this.#path, path)), () => {
          this.#outcomes.set(index, this.#rowOf(own))
          if (this.#isKept(index)) this.#run.record({ type: "completed", path })
        })
    )
    if (this.#step.onItemFailure !== "skip") return steps
    return Effect.catch(steps, (failure) => (isSkippable(failure.error) ? skip(failure) : Effect.fail(failure)))
  }

  /** A producer has ended with these items. Those that have been worked end now, and the rest as they are. */
  keep(isKept: (index: number) => boolean): void {
    if (this.#run.journal === undefined) return
    this.#isKept = isKept
    for (const [index, outcome] of this.#outcomes)
      if (Array.isArray(outcome) && isKept(index)) this.#run.record({ type: "completed", path: this.pathOf(index) })
  }

  /** Undoes an item and journals it as skipped, with `failure` if that is to be `listed`. */
  giveUp(index: number, frame: Frame, failure: Failure, listed: boolean): Effect.Effect<void, Failure> {
    const [run, path] = [this.#run, this.pathOf(index)]
    if (run.journal?.at(path)?.recovering === undefined) run.record({ type: "recovering", path, by: "skip", failure })
    return Effect.map(rollBack(frame, path, failure), () =>
      run.record({ type: "skipped", path, ...(listed && { failure }) })
    )
  }

  /** Gives the map's arrays. `order` has, for each element of the array that it was over, the index of its item. */
  collect(order: ReadonlyArray<number>): Effect.Effect<Finished, Failure> {
    const { collect, failuresInto } = this.#step
    const [rows, failures]: [Array<Row>, Array<Cell>] = [[], []]
    order.forEach((index, position) => {
      const outcome = this.#outcomes.get(index) ?? this.#journaled(index)
      if (Array.isArray(outcome)) rows.push(outcome)
      else if (failuresInto !== undefined) {
        const place = makeCell(codecOf(Schema.Number), position, Infinity)
        const fields = { index: place, item: this.#item(index), error: errorCell(outcome as Failure) }
        failures.push(new RecordCell(new Map(Object.entries(fields))))
      }
    })
    const columns = Effect.forEach(collect, ({ into }, column) => {
      const cells = rows.map((row) => row[column])
      return Effect.map(
        this.#run.reader?.loadAll(cells) ?? Effect.succeed(cells),
        (loaded) => [into, new ListCell(loaded)] as const
      )
    })
    return Effect.map(columns, (lists) => {
      const writes = new Map(lists)
      if (failuresInto !== undefined) writes.set(failuresInto, new ListCell(failures))
      return { flowing: "next", items: order.length, writes }
    })
  }

  #journaled(index: number): Row | Failure {
    const place = this.#run.journal?.at(this.pathOf(index))
    if (place?.end?.type === "skipped" && place.end.failure !== undefined) return place.end.failure
    // Leaving it out would give a wrong result.
    if (place?.end?.type !== "completed") throw new Error(`"${this.pathOf(index)}" has not ended, and its map has.`)
    const own = this.#contextOf(index)
    restoreKeys(place, own)
    return this.#rowOf(own)
  }

  #item(index: number): Cell {
    const item = this.#itemAt(index)
    if (this.#run.journal !== undefined) item.source ??= sourceAt(this.pathOf(index), this.#step.as)
    return item
  }

  #contextOf(index: number): KeyContext {
    return pick(this.#context, this.#outerKeys).set(this.#step.as, this.#item(index))
  }

  #rowOf(own: KeyContext): Row {
    return this.#step.collect.map(({ from }) => own.get(from))
  }
}

/** What each map of a paused run is over, for as long as the run stays in an engine's memory. */
const arrays = new WeakMap<Place, { readonly step: MapStep; readonly reads: Cells; readonly items: Items }>()

export const runMap = (
  step: MapStep,
  { blocks }: LiveStep,
  context: KeyContext,
  frame: Frame
): Effect.Effect<Flowing, Failure> => {
  const { run } = frame
  const before = run.journal?.at(frame.prefix + step.id)
  const known = before && arrays.get(before)?.step === step ? arrays.get(before) : undefined
  let found = known?.items
  const itemsIn = (reads: Cells): Items => (found ??= itemsOf(reads.get(step.over)!))

  const visit = Effect.fnUntraced(function* (path: string, reads: Cells): Effect.fn.Return<Finished, Failure> {
    const array = yield* readingItems(step, path, () => itemsIn(reads))
    const { length: count } = array
    const place = run.host && run.journal?.at(path)
    if (place !== undefined) arrays.set(place, { step, reads, items: array })
    const items = new ItemWork(step, blocks[0]!, context, run, path, array.at)
    const work: Spread["work"] = (index, own) => items.run(index, own)
    const lanes = isAsleep(before, frame) ? waking(before, run.host!, work) : { count, work }
    yield* fanOut({ path, frame, concurrency: step.concurrency, ...lanes })
    if (place !== undefined) arrays.delete(place)
    return yield* items.collect(Array.from({ length: count }, (_, index) => index))
  })
  return contain(step, context, frame, known?.reads ?? pick(context, [step.over]), visit, (reads) => ({
    as: step.as,
    count: Result.getOrElse(
      Result.try(() => itemsIn(reads).length),
      () => 0
    )
  }))
}
