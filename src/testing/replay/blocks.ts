// Containers in a replay. The interpreter runs them; this steps in where a choice hangs on what is unknown, or on timing.
import * as Effect from "effect/Effect"
import type { MapStep, Step } from "../../graph/graph.ts"
import { keysWritten, type LiveBlock, type LiveStep } from "../../graph/liveness.ts"
import { stepsIn } from "../../graph/traverse.ts"
import type { Failure } from "../../journal/failure.ts"
import { armPath, indexPath, isWithin, pathFrom, prefixIn, stepPath } from "../../journal/path.ts"
import type { Flowing, Frame, Interpreter, KeyContext } from "../../runtime/frame.ts"
import { runBlock } from "../../runtime/steps/block.ts"
import { canonicalText, itemsOf, TextCell } from "../../values/cell.ts"
import { performIn } from "./nodes.ts"
import { isUnknown, later, type Scope, Unknown } from "./state.ts"

type Ran = Effect.Effect<Flowing, Failure>

/** The contexts of flows that may have come to an `arm.end()` which was left out. Nothing after that is certain. */
const mayHaveEnded = new WeakSet<KeyContext>()

const forget = (keys: Iterable<string | undefined>, context: KeyContext): void => {
  for (const key of keys) if (key !== undefined) context.set(key, new Unknown())
}

const leaveOut = ({ replay }: Scope, step: Step, path: string, context: KeyContext): Flowing => {
  replay.leftOut.push(path)
  forget(keysWritten(step), context)
  if (stepsIn([step]).some(({ kind }) => kind === "end")) mayHaveEnded.add(context)
  return "next"
}

const alone = (live: LiveStep, context: KeyContext, frame: Frame): Ran =>
  runBlock({ steps: [{ ...live, release: [], takes: [] }], reads: [], writes: [] }, context, frame)

/** Who wins is a matter of timing, which a replay cannot repeat. So the recorded winner goes first, and wins unless it fails. */
const winnerFirst = ({ replay, recordedAs }: Scope, path: string, frame: Frame, onWin: () => void): Frame => {
  const { winner, usage } = replay.recorded.step(recordedAs(path) ?? "") ?? {}
  if (typeof winner !== "string") return frame
  replay.reuse(usage)
  const { interpreter } = frame
  const runArm: Interpreter["runBlock"] = (block, own, inner) => {
    const ran = interpreter.runBlock(block, own, { ...inner, interpreter })
    return inner.prefix === prefixIn(armPath(path, winner))
      ? Effect.tap(ran, Effect.sync(onWin))
      : Effect.andThen(replay.park(inner, later.slow), ran)
  }
  return { ...frame, interpreter: { ...interpreter, runBlock: runArm } }
}

/** A streaming map numbers its items as they came, which after a retry of their producer is not by position. */
const byValue = (scope: Scope, step: MapStep, context: KeyContext, frame: Frame): Frame => {
  const path = frame.prefix + step.id
  const recordedPath = scope.recordedAs(path)
  const { items } = scope.replay.recorded.step(recordedPath ?? "") ?? {}
  if (items === undefined || scope.replay.changed.some(({ key }) => key === step.over)) return frame
  const array = context.get(step.over)!
  const textOf = (item: unknown): string => canonicalText(new TextCell(array.codec!, JSON.stringify(item)))
  const slots = Map.groupBy(items.keys(), (slot) => textOf(items[slot]))
  const { length, at } = itemsOf(array)
  const slotAt = new Map(
    Array.from({ length }, (_, index) => [
      prefixIn(indexPath(path, index)),
      slots.get(canonicalText(at(index)))?.shift() ?? index
    ])
  )
  const runItem: Interpreter["runBlock"] = (block, own, inner) => {
    const recordedAs = (each: string) =>
      stepPath(indexPath(recordedPath!, slotAt.get(inner.prefix)), pathFrom(inner.prefix, each))
    const interpreter = interpreterIn({ ...scope, recordedAs })
    return interpreter.runBlock(block, own, { ...inner, interpreter })
  }
  return { ...frame, interpreter: { ...frame.interpreter, runBlock: runItem } }
}

const runStep = (scope: Scope, live: LiveStep, context: KeyContext, frame: Frame): Ran => {
  const { step } = live
  const { leftOut } = scope.replay
  const path = "id" in step ? frame.prefix + step.id : frame.parent
  const skipped = (): Ran => Effect.succeed(leaveOut(scope, step, path, context))
  if (mayHaveEnded.has(context)) return skipped()
  const since = leftOut.length
  /** Runs the step, and makes `keys` unknown if it turns out that something in it was left out. */
  const unsureOf = (keys: () => Iterable<string | undefined>, ran: Ran): Ran =>
    Effect.map(ran, (flowing) => {
      if (leftOut.slice(since).some((each) => isWithin(each, path))) forget(keys(), context)
      return flowing
    })
  switch (step.kind) {
    case "node":
      return step.policy.errorInto === undefined
        ? alone(live, context, frame)
        : unsureOf(() => [step.policy.errorInto], alone(live, context, frame))
    case "branch": {
      const { selector } = step
      const keys = selector.kind === "choose" ? selector.reads.map(({ key }) => key) : [selector.key]
      return keys.some((key) => isUnknown(context.get(key))) ? skipped() : alone(live, context, frame)
    }
    case "map": {
      // A list with unknown items is still gone through, for the sake of the others.
      if (context.get(step.over) instanceof Unknown) return skipped()
      const ran = alone(live, context, byValue(scope, step, context, frame))
      return step.onItemFailure === "skip" ? unsureOf(() => keysWritten(step), ran) : ran
    }
    case "loop":
      return Effect.map(alone(live, context, frame), (flowing) =>
        isUnknown(context.get(step.until)) ? leaveOut(scope, step, path, context) : flowing
      )
    case "race": {
      let wonAgain = false
      const ran = alone(
        live,
        context,
        winnerFirst(scope, path, frame, () => (wonAgain = true))
      )
      return unsureOf(() => (wonAgain ? [] : keysWritten(step)), ran)
    }
    case "parallel":
    case "end":
    case "fail":
      return alone(live, context, frame)
  }
}

const runBlockIn = (scope: Scope, { steps }: LiveBlock, context: KeyContext, frame: Frame): Ran => {
  const from = (index: number): Ran =>
    index === steps.length
      ? Effect.succeed("next")
      : Effect.flatMap(runStep(scope, steps[index]!, context, frame), (flowing) =>
          flowing === "end" ? Effect.succeed(flowing) : from(index + 1)
        )
  return Effect.suspend(() => from(0))
}

/** The one interpreter, with each block and node passing through the replay on its way there. */
export const interpreterIn = (scope: Scope): Interpreter => ({
  runBlock: (block, context, frame) =>
    runBlockIn(scope, block, context, frame.prefix === "" ? { ...frame, lane: scope.replay.topLane } : frame),
  perform: (call, frame) => performIn(scope, call, frame, interpreterIn)
})
