import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import type { MapStep, NodeStep } from "../../graph/graph.ts"
import type { LiveStep } from "../../graph/liveness.ts"
import { Cancelled } from "../errors.ts"
import { catching, type Failure, failureOf } from "../failure.ts"
import { type Flowing, type Frame, frontier, type KeyContext } from "../frame.ts"
import { cutShort, waitFor } from "../lane.ts"
import { itemsOf } from "../values/cell.ts"
import { contain, type Finished } from "./container.ts"
import { fanOut } from "./fan-out.ts"
import { ItemFeed } from "./feed.ts"
import { ItemWork } from "./item.ts"
import { readingItems } from "./map.ts"
import { runNode } from "./node.ts"

/** A producer that waited for its items, while it held a limit's slot or budget that they need, would wait for ever. */
const canWait = ({ policy, work }: NodeStep, { run }: Frame): boolean =>
  policy.limit?.concurrency === undefined &&
  !(work.kind === "function" && work.model !== undefined && run.meter.budget !== undefined)

const workItems = (
  step: MapStep,
  feed: ItemFeed,
  items: ItemWork,
  frame: Frame,
  path: string
): Effect.Effect<Finished, Failure> => {
  const work = (index: number, own: Frame): Effect.Effect<unknown, Failure> => {
    const { item, taken, dropped } = feed.slots[index]!
    Deferred.doneUnsafe(taken, Effect.void)
    const isDropped = Deferred.isDoneUnsafe(dropped)
    if (own.recall !== undefined)
      return isDropped ? Effect.ignore(items.run(index, item, own)) : items.run(index, item, own)
    if (!feed.open) return isDropped ? Effect.void : items.run(index, item, own)
    return cutShort(own, Infinity, Deferred.await(dropped), (lane) => Effect.asVoid(items.run(index, item, lane)))
  }
  const undoDropped = Effect.suspend(() =>
    Effect.forEach(feed.slots, ({ item, dropped }, index) => {
      const itemPath = items.pathOf(index)
      if (!Deferred.isDoneUnsafe(dropped) || frame.recall !== undefined || frame.journal?.recordOf(itemPath)?.end)
        return Effect.void
      const why = new Cancelled({
        path: itemPath,
        message: `"${itemPath}" is not in the array that its producer ended with.`
      })
      return items.giveUp(index, item, { ...frame, parent: path }, failureOf(why), false)
    })
  )
  const collect = catching(() => {
    if (feed.order === undefined) throw frontier
    return items.collect(feed.order, frame)
  })
  return fanOut({ path, frame, count: feed, concurrency: step.concurrency, work }).pipe(
    Effect.andThen(undoDropped),
    Effect.andThen(collect)
  )
}

/** Runs a node and the map after it side by side, so that items are worked as they are produced. */
export const runStreamingMap = (
  producer: NodeStep,
  step: MapStep,
  { blocks }: LiveStep,
  context: KeyContext,
  frame: Frame
): Effect.Effect<Flowing, Failure> => {
  const path = frame.prefix + step.id
  // The checker has seen to it that the node writes this key.
  const write = producer.writes.find(({ key }) => key === step.over)!
  const feed = new ItemFeed(write, frame, path, canWait(producer, frame))
  const items = new ItemWork(step, blocks[0]!, context, path)

  const produce = (own: Frame): Effect.Effect<void, Failure> =>
    Effect.andThen(
      runNode(producer, context, own, feed),
      readingItems(step, path, () => feed.close(itemsOf(context.get(step.over)!)))
    )
  // The map starts after its producer has, as it would without streaming.
  const consume = (own: Frame): Effect.Effect<unknown, Failure> =>
    Effect.andThen(
      Deferred.isDoneUnsafe(feed.begun)
        ? Effect.void
        : own.recall
          ? Effect.fail(frontier)
          : waitFor(own, Infinity, Deferred.await(feed.begun)),
      Effect.suspend(() =>
        contain(step, own, new Map(), () => workItems(step, feed, items, own, path), { as: step.as })
      )
    )
  return Effect.as(
    fanOut({
      path,
      frame,
      count: 2,
      concurrency: 2,
      work: (index, own) => (index === 0 ? produce(own) : consume(own))
    }),
    "next"
  )
}
