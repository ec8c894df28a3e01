// Arms that run side by side: all of them to their ends, or until the first has completed.
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import * as Schema from "effect/Schema"
import type { ParallelStep, RaceStep } from "../../graph/graph.ts"
import type { LiveBlock, LiveStep } from "../../graph/liveness.ts"
import { Cancelled } from "../../journal/errors.ts"
import { type Failure, failureOf, isSkippable } from "../../journal/failure.ts"
import { armPath, isWithin, lastPart } from "../../journal/path.ts"
import { wakeTime, within } from "../../journal/place.ts"
import { type Cells, makeCell, RecordCell } from "../../values/cell.ts"
import { codecOf } from "../../values/codec.ts"
import { assign, enter, type Flowing, type Frame, type KeyContext, pick } from "../frame.ts"
import type { Settlement } from "../host.ts"
import type { Lane } from "../lane.ts"
import { rollBack, wasUndone } from "../rollback.ts"
import type { RunState } from "../run-state.ts"
import { fanOut, type Spread } from "./fan-out.ts"
import { contain, type Finished } from "./container.ts"

interface Arm {
  readonly name: string
  readonly path: string
  readonly block: LiveBlock
  readonly own: KeyContext
}

/** Every context is made at the fork, so an arm that starts late sees nothing of an earlier one. */
const armsOf = (
  step: ParallelStep | RaceStep,
  { blocks }: LiveStep,
  context: Cells,
  path: string
): ReadonlyArray<Arm> =>
  blocks.map((block, index) => {
    const { name } = step.arms[index]!
    return { name, path: armPath(path, name), block, own: pick(context, [...block.reads, ...block.writes]) }
  })

const runArm = ({ block, own, path }: Arm, parent: string, frame: Frame): Effect.Effect<Flowing, Failure> =>
  frame.interpreter.runBlock(block, own, enter(frame, parent, path))

export const runParallel = (
  step: ParallelStep,
  live: LiveStep,
  context: KeyContext,
  frame: Frame
): Effect.Effect<Flowing, Failure> =>
  contain(step, context, frame, new Map(), (path) => {
    const arms = armsOf(step, live, context, path)
    const join = Effect.suspend(() => {
      const partitions = new Map(step.partition.map((key): [string, KeyContext] => [key, new Map()]))
      for (const { block, name, own } of arms) {
        for (const key of block.writes) {
          const partition = partitions.get(key)
          assign(partition ?? context, partition ? name : key, own.get(key))
        }
      }
      return Effect.forEach(partitions, ([key, fields]) =>
        Effect.map(frame.run.load(fields), (loaded) => [key, new RecordCell(loaded)] as const)
      )
    })
    const work = (index: number, own: Frame): Effect.Effect<Flowing, Failure> => runArm(arms[index]!, path, own)
    return Effect.map(
      Effect.andThen(fanOut({ path, frame, count: arms.length, concurrency: step.concurrency, work }), join),
      (gathered) => ({
        flowing: "next",
        writes: new Map(gathered)
      })
    )
  })

/** When something came for an arm to go on with: an answer, a message or a time. A race that was not running then goes by this. */
const readyAt = ({ path, block }: Arm, { host, journal }: RunState, now: number): number => {
  if (host === undefined) return now
  const { mail } = host
  const times: Array<number> = []
  const add = (answer: Settlement | undefined): unknown => answer?.writes && times.push(mail.cameAt(answer))
  const [place, first] = [journal?.at(path), block.steps[0]?.step]
  const isOpen = (wait: string): boolean => {
    const asking = journal!.askingAt(wait)
    return asking?.waiting?.wait === wait && asking.isOpen
  }
  for (const [wait, answer] of mail.settlements)
    if (isWithin(wait, path) && (place === undefined || isOpen(wait))) add(answer)
  if (place === undefined && first?.kind === "node") add(mail.nextMessage(first.id))
  for (const { kind, path: at, waiting } of place && mail.countMessages().size > 0 ? journal!.waits : [])
    if (kind === "signal" && isWithin(at, path) && !mail.settlements.has(waiting!.wait) && isOpen(waiting!.wait))
      add(mail.nextMessage(lastPart(at)))
  for (const each of place ? within(place, (inner) => wakeTime(inner) <= now && inner.isOpen) : []) {
    const { until = Infinity } = each.waiting ?? {}
    if (until <= now && (each.kind === "sleep" || journal!.waits.has(each))) times.push(until)
  }
  return times.length === 0 ? now : times.reduce((soonest, time) => Math.min(soonest, time))
}

type Compete = (arm: Arm, frame: Frame) => Effect.Effect<unknown, Failure>

/**
 * The lanes of a race's arms, earliest first. After a time in which no engine ran the race, each arm gets the lead that it
 * would have had: the later ones begin once it waits or drops out, or that lead is used up.
 */
const inOrder = (arms: ReadonlyArray<Arm>, path: string, run: RunState, compete: Compete): Spread["work"] => {
  const [began, now] = [run.journal?.at(path)?.started?.time ?? 0, run.now]
  const isNew = run.journal?.at(path)?.children === undefined
  const order = arms
    .map((arm) => ({ arm, at: readyAt(arm, run, now), waiting: Latch.makeUnsafe() }))
    .toSorted((a, b) => a.at - b.at)
  const during = (time: number): number => Math.min(Math.max(time, began), now)
  const isSettling = (): boolean => run.host?.mail.settling.values().some((wait) => isWithin(wait, path)) ?? false
  // Each look is a turn later, so that an arm which goes on at once has done so.
  const until = (holds: () => boolean, change: Effect.Effect<unknown>): Effect.Effect<void> =>
    Effect.repeat(Effect.andThen(change, Effect.yieldNow), { until: holds })

  return (index, frame) => {
    const [{ arm, at, waiting }, ahead] = [order[index]!, order.slice(0, index)]
    const isBehind = !isNew && at > order[0]!.at
    const lead = isBehind ? during(at) - during(order[0]!.at) : 0
    const lane: Lane = {
      idle: () => (waiting.openUnsafe(), frame.lane.idle()),
      wake: (proceed) => (waiting.closeUnsafe(), frame.lane.wake(proceed))
    }
    const work = Effect.tap(
      Effect.suspend(() => compete(arm, { ...frame, lane })),
      waiting.open
    )
    if (run.host === undefined || !(isBehind || isSettling())) return work
    const aheadWait = until(
      () => ahead.every((each) => each.waiting.isOpen()),
      Effect.forEach(ahead, (each) => each.waiting.await)
    )
    // An arm that waits for the store has not had its turn yet.
    const { mail, reader } = run.host
    const leadUsed = Effect.andThen(
      Effect.sleep(lead),
      until(
        () => !isSettling() && reader.atRest.isOpen(),
        Effect.andThen(
          reader.atRest.await,
          mail.until(() => !isSettling())
        )
      )
    )
    return Effect.andThen(Effect.raceFirst(aheadWait, leadUsed), work)
  }
}

/** Journals that an arm is given up, and undoes it. */
const giveUp = ({ path }: Arm, frame: Frame, failure: Failure): Effect.Effect<void, Failure> =>
  Effect.suspend(() => {
    const { run, since } = frame
    if ((run.journal?.at(path)?.recovering?.seq ?? 0) <= since)
      run.record({ type: "recovering", path, by: "skip", failure })
    return rollBack(frame, path, failure)
  })

export const runRace = (
  step: RaceStep,
  live: LiveStep,
  context: KeyContext,
  frame: Frame
): Effect.Effect<Flowing, Failure> =>
  contain(
    step,
    context,
    frame,
    new Map(),
    Effect.fnUntraced(function* (path: string): Effect.fn.Return<Finished, Failure> {
      const { run } = frame
      const { journal } = run
      // Loaded first, so that no arm's start hangs on the store.
      const keys = yield* run.load(
        pick(
          context,
          live.blocks.flatMap(({ reads }) => reads)
        )
      )
      const arms = armsOf(step, live, new Map([...context, ...keys]), path)
      const failures = new Map<Arm, Failure>()
      let winner = arms.find(({ name }) => name === journal?.at(path)?.chose?.arm)

      const dropOut = (arm: Arm, own: Frame, failure: Failure): Effect.Effect<void, Failure> => {
        failures.set(arm, failure)
        return giveUp(arm, { ...own, parent: path }, failure)
      }
      const compete: Compete = (arm, own) => {
        const place = journal?.at(arm.path)
        if (place?.recovering && (place.recovering.seq > own.since || wasUndone(place)))
          return dropOut(arm, own, place.recovering.failure)
        return Effect.matchEffect(runArm(arm, path, own), {
          onSuccess: () => Effect.sync(() => winner ?? run.record({ type: "chose", path, arm: (winner = arm).name })),
          onFailure: (failure) => (isSkippable(failure.error) ? dropOut(arm, own, failure) : Effect.fail(failure))
        })
      }
      if (winner !== undefined) yield* runArm(winner, path, frame)
      else {
        const [work, isDone] = [inOrder(arms, path, run, compete), () => winner !== undefined]
        yield* fanOut({ path, frame, count: arms.length, concurrency: Infinity, work, isDone })
      }
      if (winner === undefined) {
        const failure = [...failures.values()].at(-1)!
        run.record({ type: "failed", path, attempt: 1, failure })
        return yield* Effect.fail(failure)
      }

      const { name, block, own } = winner
      for (const arm of arms) {
        const place = journal?.at(arm.path)
        if (arm === winner || place === undefined || place.end !== undefined) continue
        const lost = failureOf(new Cancelled({ path: arm.path, message: `"${arm.path}" lost the race to "${name}".` }))
        const failure = failures.get(arm) ?? place.recovering?.failure
        yield* giveUp(arm, { ...frame, parent: path }, failure ?? lost)
        run.record({ type: "skipped", path: arm.path })
      }
      for (const key of block.writes) assign(context, key, own.get(key))
      const writes = new Map(
        step.into === undefined ? [] : [[step.into, makeCell(codecOf(Schema.String), name, Infinity)]]
      )
      return { flowing: "next", arm: name, writes }
    })
  )
