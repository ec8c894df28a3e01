import * as Effect from "effect/Effect"
import { armFor } from "../../graph/arm-for.ts"
import type { BranchStep, LoopStep, Selector } from "../../graph/graph.ts"
import type { LiveBlock, LiveStep } from "../../graph/liveness.ts"
import { LoopLimit, Rejected } from "../../journal/errors.ts"
import { catching, type Failure, failureOf, thrown } from "../../journal/failure.ts"
import { armPath, indexPath } from "../../journal/path.ts"
import { type Cells, readAll } from "../../values/cell.ts"
import { callOf, enter, type Flowing, type Frame, gather, type KeyContext, pick } from "../frame.ts"
import { runNode } from "../node/perform.ts"
import { runMap } from "./map.ts"
import { runParallel, runRace } from "./parallel.ts"
import { contain, type Finished, restoreKeys } from "./container.ts"
import { runStreamingMap } from "./streaming-map.ts"

type Ran = Effect.Effect<Flowing, Failure>

const valueOf = (selector: Selector, context: Cells): unknown => {
  if (selector.kind === "choose") return selector.choose(readAll(gather(selector.reads, context)))
  const value = context.get(selector.key)?.read()
  if (selector.kind === "presence") return value === undefined ? "absent" : "present"
  return selector.fields.reduce((outer, field) => Reflect.get(Object(outer), field), value)
}

/** The name of the arm to take, or null for `otherwise`. Throws a `Failure`. */
const choose = (step: BranchStep, reads: Cells, { run }: Frame, path: string): string | null => {
  const chosen = run.journal?.at(path)?.chose
  if (chosen !== undefined) return chosen.arm
  try {
    const arm = armFor(step, valueOf(step.selector, reads))
    run.record({ type: "chose", path, arm })
    return arm
  } catch (cause) {
    throw thrown(path, cause, step.selector.kind === "choose" ? "choose" : "on")
  }
}

const runBranch = (step: BranchStep, { blocks }: LiveStep, context: KeyContext, frame: Frame): Ran => {
  const { selector } = step
  const keys = selector.kind === "choose" ? selector.reads.map(({ key }) => key) : [selector.key]
  return contain(step, context, frame, pick(context, keys), (path, reads) =>
    Effect.flatMap(
      catching(() => choose(step, reads, frame, path)),
      (name) => {
        const block = blocks[name === null ? step.arms.length : step.arms.findIndex((arm) => arm.name === name)]!
        const arm = name ?? "otherwise"
        return Effect.map(
          frame.interpreter.runBlock(block, context, enter(frame, path, armPath(path, name))),
          (flowing) => ({
            flowing,
            arm
          })
        )
      }
    )
  )
}

const runLoop = (step: LoopStep, { blocks, resets }: LiveStep, context: KeyContext, frame: Frame): Ran => {
  const { max, until } = step
  const { run } = frame
  const rounds = (path: string): Effect.Effect<Finished, Failure> => {
    const afterRound = (rounds: number, flowing: Flowing, keys: Cells): Effect.Effect<Finished, Failure> => {
      if (flowing === "end" || keys.get(until)?.read() === true) return Effect.succeed({ flowing, rounds })
      if (rounds < max) return round(rounds)
      const message = `"${path}" used all ${max} of its rounds, and "${until}" is still false.`
      if (step.onLimit === "fail") return Effect.fail(failureOf(new LoopLimit({ path, max, message })))
      run.warn(path, message)
      return Effect.succeed({ flowing, rounds })
    }
    const round = (index: number): Effect.Effect<Finished, Failure> => {
      for (const key of resets) context.delete(key)
      return Effect.flatMap(
        frame.interpreter.runBlock(blocks[0]!, context, enter(frame, path, indexPath(path, index))),
        (flowing) =>
          run.reader === undefined
            ? afterRound(index + 1, flowing, context)
            : Effect.flatMap(run.load(pick(context, [until])), (keys) => afterRound(index + 1, flowing, keys))
      )
    }
    // A loop goes on in the round that it was in, with the keys that the earlier ones left.
    const place = run.journal?.at(path)
    if (place !== undefined) restoreKeys(place, context)
    return round(place?.children?.at(-1)?.index ?? 0)
  }
  return contain(step, context, frame, new Map(), rounds, () => ({ resets }))
}

const runStep = (live: LiveStep, context: KeyContext, frame: Frame): Ran => {
  const { step } = live
  switch (step.kind) {
    case "node":
      return runNode(callOf(step, context, frame, live.takes), context, frame)
    case "branch":
      return runBranch(step, live, context, frame)
    case "parallel":
      return runParallel(step, live, context, frame)
    case "race":
      return runRace(step, live, context, frame)
    case "map":
      return runMap(step, live, context, frame)
    case "loop":
      return runLoop(step, live, context, frame)
    case "end":
      return Effect.succeed("end")
    case "fail":
      return Effect.fail(failureOf(new Rejected({ path: frame.parent, reason: step.reason, message: step.reason })))
  }
}

/** Runs steps in order, dropping each key after its last reader. */
export const runBlock = ({ steps }: LiveBlock, context: KeyContext, frame: Frame): Ran => {
  const from = (index: number): Ran => {
    const live = steps[index]
    if (live === undefined) return Effect.succeed("next")
    const next = steps[index + 1]
    if (live.step.kind === "node" && next?.step.kind === "map" && next.step.stream === true) {
      return Effect.flatMap(runStreamingMap(live.step, next.step, next, context, frame), () => {
        for (const key of [...live.release, ...next.release]) context.delete(key)
        return from(index + 2)
      })
    }
    return Effect.flatMap(runStep(live, context, frame), (flowing) => {
      if (flowing === "end") return Effect.succeed(flowing)
      for (const key of live.release) context.delete(key)
      return from(index + 1)
    })
  }
  return Effect.suspend(() => from(0))
}
