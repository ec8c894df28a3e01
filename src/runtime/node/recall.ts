import * as Effect from "effect/Effect"
import type { Failure } from "../failure.ts"
import { type Call, frontier, type NodeResult } from "../frame.ts"
import type { StepRecord } from "../journal.ts"
import type { Cells } from "../values/cell.ts"
import { fromTexts } from "../values/fields.ts"
import { fallbackCall } from "./fallback.ts"
import { byKey } from "./keys.ts"
import { runSubflow } from "./subflow.ts"

/** What the node's own work wrote, going through a subflow's steps if need be. Undefined if it did not finish. */
const ownWrites = (call: Call, { end, started }: StepRecord): Effect.Effect<Cells | undefined, Failure> => {
  const { step, frame } = call
  const finished = end?.type === "completed" && end.via !== "fallback"
  if (finished && end.writes !== undefined) return Effect.succeed(fromTexts(step.writes, end.writes))
  if (step.work.kind !== "flow" || started === undefined) return Effect.succeed(undefined)
  if (finished) return runSubflow(call, step.work.flow, frame)
  if (frame.recall === undefined) return Effect.succeed(undefined)
  return Effect.as(Effect.ignore(runSubflow(call, step.work.flow, frame)), undefined)
}

const fallbackWrites = (call: Call, known: StepRecord): Effect.Effect<Cells | undefined, Failure> => {
  const { fallback } = call.step.policy
  const used = known.end?.type === "completed" && known.end.via === "fallback"
  if (fallback === undefined || (!used && call.frame.recall === undefined)) return Effect.succeed(undefined)
  const inner = fallbackCall(call, fallback, undefined)
  const writes = Effect.map(
    call.frame.interpreter.perform(inner),
    (result) => result.writes && byKey(inner.step.writes, result.writes)
  )
  return used ? writes : Effect.as(Effect.ignore(writes), undefined)
}

/** A node's result from the journal, running nothing. Fails with `frontier` if the node has not ended. */
export const recallNode = Effect.fnUntraced(function* (
  call: Call,
  known: StepRecord | undefined
): Effect.fn.Return<NodeResult, Failure> {
  if (known === undefined) return yield* Effect.fail(frontier)
  const { end } = known
  if (known.recovering !== undefined) call.frame.onRecovery?.()
  const own = yield* ownWrites(call, known)
  if (known.started !== undefined) call.frame.recall?.(call, own)
  const writes = (yield* fallbackWrites(call, known)) ?? own
  if (end?.type === "skipped") return { failure: end.failure }
  return writes === undefined ? yield* Effect.fail(frontier) : { writes }
})
