import * as Effect from "effect/Effect"
import type { FlowGraph } from "../../graph/graph.ts"
import { catching, type Failure, failureOf } from "../failure.ts"
import { type Call, type Frame, type NodeResult, record } from "../frame.ts"
import { withBreaker } from "./breaker.ts"
import { invoke, timedOut } from "./invoke.ts"
import { holding, withLimit } from "./limit.ts"
import { checkedInput } from "./reads.ts"
import { runSubflow } from "./subflow.ts"
import { acceptWrites, complete, validate } from "./writes.ts"

type Attempted = Effect.Effect<NodeResult, Failure>

/** Nodes that never wait for I/O would otherwise keep timers and signals from being heard. */
const longestTurn = 10

const begin = ({ path }: Call, frame: Frame, attempt: number): void => {
  if (frame.journal !== undefined && frame.journal.recordOf(path)?.started?.attempt !== attempt) {
    record(frame, { type: "started", path, attempt })
  }
  if (frame.run.watched) frame.run.emit({ type: "attempt.started", path, attempt })
}

const functionAttempt = (call: Call, frame: Frame, attempt: number, work: Parameters<typeof invoke>[2]): Attempted => {
  const invoked = Effect.flatMap(
    catching(() => checkedInput(call)),
    (input) => {
      begin(call, frame, attempt)
      return invoke(call, attempt, work, input)
    }
  )
  const accepted = Effect.flatMap(invoked, (returned) =>
    catching(() => complete(call, { writes: acceptWrites(call, returned) }, true))
  )
  // Cutting these short would leave an effect whose outcome nobody knows.
  return call.step.policy.compensate !== undefined || call.kind === "undo" ? Effect.uninterruptible(accepted) : accepted
}

const subflowAttempt = (call: Call, frame: Frame, attempt: number, flow: FlowGraph): Attempted => {
  const { timeout = Infinity, limit } = call.step.policy
  const inner = limit === undefined ? frame : holding(frame, limit)
  const steps = Effect.suspend(() => {
    begin(call, frame, attempt)
    return runSubflow(call, flow, inner)
  })
  const bounded =
    timeout === Infinity
      ? steps
      : Effect.timeoutOrElse(steps, {
          duration: timeout,
          orElse: () => Effect.fail(failureOf(timedOut(call.path, timeout)))
        })
  return Effect.flatMap(bounded, (writes) =>
    catching(() => {
      // A retry would repeat no completed step, and so give the same writes.
      validate(call, writes, true)
      return complete(call, { writes }, false)
    })
  )
}

/** One attempt at a node: through its breaker and limit, to writes that are checked and journaled. */
export const attemptNode = (call: Call, frame: Frame, attempt: number): Attempted => {
  const { path, step } = call
  const { run } = frame
  const { breaker, limit } = step.policy
  const stub = run.stubs?.(path)
  let attempted =
    stub !== undefined
      ? functionAttempt(call, frame, attempt, stub)
      : step.work.kind === "flow"
        ? subflowAttempt(call, frame, attempt, step.work.flow)
        : functionAttempt(call, frame, attempt, step.work.run)
  if (limit !== undefined) attempted = withLimit(limit, call, attempted)
  if (breaker !== undefined) attempted = withBreaker(breaker, path, attempted)
  if (run.deadlines.now() - run.yieldedAt < longestTurn) return attempted
  return Effect.flatMap(Effect.yieldNow, () => {
    run.yieldedAt = run.deadlines.now()
    return attempted
  })
}
