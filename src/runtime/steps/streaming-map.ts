// A map that takes its items while the node before it is still producing them.
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import type { MapStep, NodeStep, Write } from "../../graph/graph.ts"
import type { LiveStep } from "../../graph/liveness.ts"
import { Cancelled } from "../../journal/errors.ts"
import { type Failure, failureOf } from "../../journal/failure.ts"
import { indexPath } from "../../journal/path.ts"
import type { Place } from "../../journal/place.ts"
import { type Cell, type Items, itemsOf, recast } from "../../values/cell.ts"
import { codecOf } from "../../values/codec.ts"
import { callOf, type Feed, type Flowing, type Frame, type KeyContext, pick } from "../frame.ts"
import { cutShort, waitFor } from "../lane.ts"
import { runNode } from "../node/perform.ts"
import type { RunState } from "../run-state.ts"
import { cellOf } from "../run-values.ts"
import { fanOut, type Supply } from "./fan-out.ts"
import { ItemWork, readingItems } from "./map.ts"
import { contain, type Finished } from "./container.ts"
import { isAsleep, waking } from "./waking.ts"

interface Slot {
  readonly item: Cell
  /** Done when the map has begun on the item, which is what its producer waits for. */
  readonly taken: Deferred.Deferred<void>
  /** Done when the producer has ended without it. */
  readonly dropped: Deferred.Deferred<void>
}

/**
 * The items between a producer and a streaming map. An item's index goes by its value and not by its position, so
 * one that comes out the same in another attempt finds the work that was done on it.
 */
class ItemFeed implements Feed, Supply {
  readonly write: Write
  readonly slots: Array<Slot> = []
  /** Once the producer has ended: the index of each element of its array. */
  order: ReadonlyArray<number> | undefined
  /** Done once the map has something to do. */
  readonly begun: Deferred.Deferred<void> = Deferred.makeUnsafe()
  onChange: (() => void) | undefined
  readonly #run: RunState
  readonly #path: string
  readonly #pressure: boolean
  readonly #byText = new Map<string, Array<number>>()
  #attempt = 0
  /** How often each value has come in the present attempt. */
  #seen = new Map<string, number>()

  constructor(write: Write, run: RunState, path: string, pressure: boolean, handed: ReadonlyArray<Cell>) {
    this.write = write
    this.#run = run
    this.#path = path
    this.#pressure = pressure
    // Each is named by the map's key for its item, as it was when it first came.
    for (const item of handed) this.#add(Object.assign(item, { source: undefined }))
    if (this.slots.length > 0) this.#changed()
  }

  get count(): number {
    return this.slots.length
  }

  get open(): boolean {
    return this.order === undefined
  }

  isDropped(index: number): boolean {
    return Deferred.isDoneUnsafe(this.slots[index]!.dropped)
  }

  offer(item: Cell, attempt: number): Effect.Effect<void> {
    if (attempt !== this.#attempt) [this.#attempt, this.#seen] = [attempt, new Map()]
    const { taken } = this.slots[this.#indexOf(item, this.#seen)]!
    this.#changed()
    if (!this.#pressure) return Effect.void
    // A run that is draining begins no more items, and waits for its producer to end.
    return this.#run.host ? Effect.raceFirst(Deferred.await(taken), this.#run.drained) : Deferred.await(taken)
  }

  /** `keep` is told which items are in the array before any of them goes on. */
  close({ length, at }: Items, keep: (isKept: (index: number) => boolean) => void): void {
    const seen = new Map<string, number>()
    // What a subflow collected is other steps' cells, and the journal keeps each item as the map's own.
    const own = (item: Cell): Cell =>
      item.source === undefined ? item : recast(codecOf(this.write.schema).element, item)
    const order = Array.from({ length }, (_, position) => this.#indexOf(own(at(position)), seen))
    const kept = new Set(order)
    this.order = order
    keep((index) => kept.has(index))
    this.slots.forEach(({ dropped }, index) => kept.has(index) || Deferred.doneUnsafe(dropped, Effect.void))
    this.#changed()
  }

  #indexOf(item: Cell, seen: Map<string, number>): number {
    const { text } = item
    const before = seen.get(text) ?? 0
    seen.set(text, before + 1)
    const known = this.#byText.get(text)?.[before]
    if (known !== undefined) return known
    const run = this.#run
    if (run.journal !== undefined)
      run.record({ type: "item", path: indexPath(this.#path, this.slots.length), text: run.keep(item) })
    return this.#add(item)
  }

  #add(item: Cell): number {
    const index = this.slots.push({ item, taken: Deferred.makeUnsafe(), dropped: Deferred.makeUnsafe() }) - 1
    const same = this.#byText.get(item.text)
    if (same === undefined) this.#byText.set(item.text, [index])
    else same.push(index)
    return index
  }

  #changed(): void {
    Deferred.doneUnsafe(this.begun, Effect.void)
    this.onChange?.()
  }
}

/** A producer that waited for its items, while it held a permit or budget that they need, would wait for ever. */
const canWait = ({ policy, work, id }: NodeStep, { run, prefix }: Frame): boolean =>
  policy.limit?.concurrency === undefined &&
  run.journal?.at(prefix + id)?.crashes === undefined &&
  !(work.kind === "function" && work.model !== undefined && run.meter.spending.budget !== undefined)

const workItems = (
  step: MapStep,
  feed: ItemFeed,
  items: ItemWork,
  frame: Frame,
  path: string
): Effect.Effect<Finished, Failure> => {
  const undoIfDropped = (index: number, own: Frame): Effect.Effect<void, Failure> =>
    Effect.suspend(() => {
      const itemPath = items.pathOf(index)
      if (!feed.isDropped(index) || own.run.journal?.at(itemPath)?.end) return Effect.void
      const message = `"${itemPath}" is not in the array that its producer ended with.`
      return items.giveUp(index, { ...own, parent: path }, failureOf(new Cancelled({ path: itemPath, message })), false)
    })
  const work = (index: number, own: Frame): Effect.Effect<unknown, Failure> => {
    const { taken, dropped } = feed.slots[index]!
    queueMicrotask(() => Deferred.doneUnsafe(taken, Effect.void))
    const worked = (lane: Frame): Effect.Effect<void, Failure> => Effect.asVoid(items.run(index, lane))
    if (feed.isDropped(index)) return undoIfDropped(index, own)
    if (!feed.open) return worked(own)
    return Effect.andThen(cutShort(own, Infinity, Deferred.await(dropped), worked), undoIfDropped(index, own))
  }
  return fanOut({ path, frame, count: feed, concurrency: step.concurrency, work }).pipe(
    // Those that had been worked to their end before they were dropped.
    Effect.andThen(() => Effect.forEach(feed.slots, (_, index) => undoIfDropped(index, frame))),
    Effect.andThen(() => items.collect(feed.order!))
  )
}

/** The items that the journal says the map at `path` has been handed. */
const handedItems = ({ journal, reader }: RunState, path: string): Effect.Effect<ReadonlyArray<Cell>> => {
  const cells = (journal?.at(path)?.children ?? []).map((item) => cellOf(item.own!.get("")!))
  return (reader?.loadAll(cells) ?? Effect.succeed([])) as Effect.Effect<ReadonlyArray<Cell>>
}

/** The items of a map whose producer has ended, by their index, and the order of its array. */
interface Produced {
  readonly step: MapStep
  readonly items: ReadonlyArray<Cell>
  readonly order: ReadonlyArray<number>
}

/** For as long as a paused run stays in an engine's memory. Set once no dropped item is left to undo. */
const produced = new WeakMap<Place, Produced>()

/** Runs a node and the map after it side by side, so that items are worked as they are produced. */
export const runStreamingMap = Effect.fnUntraced(function* (
  producer: NodeStep,
  step: MapStep,
  { blocks }: LiveStep,
  context: KeyContext,
  frame: Frame
): Effect.fn.Return<Flowing, Failure> {
  const { run } = frame
  const path = frame.prefix + step.id
  const inMap = (own: Frame, body: () => Effect.Effect<Finished, Failure>): Effect.Effect<Flowing, Failure> =>
    contain(step, context, own, new Map(), body, () => ({ as: step.as }))
  const place = run.journal?.at(path)
  const isProduced = run.journal?.at(frame.prefix + producer.id)?.end !== undefined
  if (isProduced) yield* runNode(callOf(producer, context, frame), context, frame)
  if (place?.end !== undefined) return yield* inMap(frame, () => Effect.never)

  /** Goes on as any other map that wakes. */
  const wake = (asleep: Place, known: Produced): Effect.Effect<Flowing, Failure> =>
    inMap(frame, () => {
      const items = new ItemWork(step, blocks[0]!, context, run, path, (index) => known.items[index]!)
      items.keep(() => true)
      produced.set(asleep, known)
      const lanes = waking(asleep, run.host!, (index, own) => items.run(index, own))
      return Effect.andThen(fanOut({ path, frame, concurrency: step.concurrency, ...lanes }), () => {
        produced.delete(asleep)
        return items.collect(known.order)
      })
    })
  const known = place && produced.get(place)
  if (known?.step === step && isAsleep(place, frame)) return yield* wake(place, known)

  // The checker has seen to it that the node writes this key.
  const write = producer.writes.find(({ key }) => key === step.over)!
  const feed = new ItemFeed(write, run, path, canWait(producer, frame), yield* handedItems(run, path))
  const items = new ItemWork(step, blocks[0]!, context, run, path, (index) => feed.slots[index]!.item)

  const close = Effect.flatMap(
    Effect.suspend(() => run.load(pick(context, [step.over]))),
    (written) =>
      readingItems(step, path, () => feed.close(itemsOf(written.get(step.over)!), (isKept) => items.keep(isKept)))
  )
  if (isProduced) yield* close
  const isSettled = (index: number): boolean =>
    !feed.isDropped(index) || run.journal?.at(items.pathOf(index))?.end !== undefined
  if (isProduced && isAsleep(place, frame) && feed.slots.keys().every(isSettled))
    return yield* wake(place, { step, items: feed.slots.map(({ item }) => item), order: feed.order! })

  const produce = (own: Frame): Effect.Effect<void, Failure> =>
    isProduced ? Effect.void : Effect.andThen(runNode({ ...callOf(producer, context, own), feed }, context, own), close)
  // The map starts after its producer has, as it would without streaming.
  const consume = (own: Frame): Effect.Effect<unknown, Failure> =>
    Effect.andThen(
      Deferred.isDoneUnsafe(feed.begun) ? Effect.void : waitFor(own, Infinity, Deferred.await(feed.begun)),
      () => inMap(own, () => workItems(step, feed, items, own, path))
    )
  yield* fanOut({
    path,
    frame,
    count: 2,
    concurrency: 2,
    work: (index, own) => (index === 0 ? produce(own) : consume(own))
  })
  return "next"
})
