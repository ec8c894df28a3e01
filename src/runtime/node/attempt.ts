import * as Effect from "effect/Effect"
import type { FlowGraph, StepContext, Values } from "../../graph/graph.ts"
import { answerFields, questionOf } from "../../graph/side-steps.ts"
import { catching, caught, type Failure, failureOf } from "../../journal/failure.ts"
import { crashesOf, mostCrashes } from "../../journal/place.ts"
import type { Cells } from "../../values/cell.ts"
import type { Call, Frame, Perform, Performed } from "../frame.ts"
import { type Host, suspectsAtOnce } from "../host.ts"
import { idempotencyKeyOf } from "../run-state.ts"
import { acceptWrites, begin, checkedInput, complete, conformedReads, signed, validate } from "./contract.ts"
import { invoke, isShielded } from "./invoke.ts"
import { runProgram, runSubflow, withinTime } from "./nested.ts"
import { ask, needsHost, rejection, sleep } from "./waits.ts"

type Work = (input: Values, step: StepContext) => unknown

/** Nodes that never wait for I/O would otherwise keep timers and signals from being heard. */
const longestTurn = 10

/**
 * User code runs only once its start, and so every result before it, is on disk. A model node has no effect before its
 * call, and waits for the disk there, so that its start and its call share a commit.
 */
const durably = (call: Call, host: Host, work: Work, invoked: Performed): Performed => {
  const { run, step } = call
  const callsModel = step.work.kind === "function" && step.work.model !== undefined && step.work.run === work
  const unlessStopped = (): Performed =>
    run.suspended || (run.cancelled && call.kind !== "undo") ? Effect.interrupt : invoked
  const counted = (): Performed => {
    run.inFlight++
    begin(call)
    return callsModel ? unlessStopped() : Effect.flatMap(host.flush, unlessStopped)
  }
  return Effect.onExitPrimitive(Effect.suspend(counted), () => (run.inFlight--, undefined))
}

/** What a fallback or a test's stub gives in place of an answer is treated as one, given by nobody. */
const acceptStandIn = (call: Call, returned: unknown): Cells => {
  const unsigned = { ...call, step: { ...call.step, writes: answerFields(call.step), policy: {} } } as Call
  const writes = signed(call, acceptWrites(unsigned, returned), undefined, call.run.now)
  const refusal = rejection(call, writes)
  if (refusal !== undefined) throw failureOf(refusal)
  validate(call, writes, false)
  return writes
}

const callFunction = (call: Call, work: Work): Performed =>
  Effect.flatMapEager(
    caught(() => checkedInput(call, call.takes)),
    (input) => {
      const { host, draining } = call.run
      if (draining) return Effect.never
      if (host === undefined) begin(call)
      const accepted = Effect.flatMap(invoke(call, work, input), (returned) =>
        caught(() => complete(call, { writes: (call.standsIn ? acceptStandIn : acceptWrites)(call, returned) }, true))
      )
      const journaled = host === undefined ? accepted : durably(call, host, work, accepted)
      return isShielded(call) ? Effect.uninterruptible(journaled) : journaled
    }
  )

/**
 * A step that keeps dying with its process runs apart from most others like it, and then alone, so that only the cause is
 * blamed. One at a time from the start, a thousand of them would take as long as a thousand steps in a row.
 */
const functionAttempt = (call: Call, work: Work): Performed => {
  const { host, journal } = call.run
  const crashes = host === undefined ? 0 : crashesOf(journal?.at(call.path))
  if (host === undefined || crashes < mostCrashes - 1) return callFunction(call, work)
  call.alone = crashes >= mostCrashes || host.suspects.isUnused
  const turn = host.suspects.holder(call.alone ? suspectsAtOnce : 1)
  return Effect.ensuring(
    Effect.andThen(turn.taken, () => callFunction(call, work)),
    Effect.sync(turn.release)
  )
}

/** The child's id is the step's idempotency key, so a repeat finds the child that was started. */
const spawn = (call: Call, flow: FlowGraph): Performed => {
  const { host, nonce } = call.run
  if (host === undefined) return needsHost(call)
  const runId = idempotencyKeyOf(nonce, call.path)
  call.span?.attribute("keyflow.child.run.id", runId)
  return functionAttempt(call, () => Effect.as(host.spawn(flow, conformedReads(call), runId), { runId }))
}

/** An attempt at work that is made of steps. It has no timeout unless it is given one. */
const ofSteps = <A>(
  call: Call,
  frame: Frame,
  work: (frame: Frame) => Effect.Effect<A, Failure>
): Effect.Effect<A, Failure> =>
  Effect.suspend(() => {
    const { timeout = Infinity } = call.step.policy
    return timeout === Infinity ? work(frame) : withinTime(call.path, frame, timeout, work)
  })

const doWork: Perform = (call, frame) => {
  const { work } = call.step
  const stub = call.run.stubs?.(call.path)
  if (stub !== undefined)
    return functionAttempt(questionOf(call.step) ? Object.assign(call, { standsIn: true }) : call, stub)
  switch (work.kind) {
    case "function":
      return functionAttempt(call, work.run)
    case "spawn":
      return spawn(call, work.flow)
    case "flow":
      return Effect.flatMap(
        ofSteps(call, frame, (inner) => runSubflow(call, work.flow, inner)),
        (writes) =>
          catching(() => {
            // A retry would repeat no completed step, and so give the same writes.
            validate(call, writes, true)
            return complete(call, { writes }, false)
          })
      )
    case "program":
      return Effect.flatMap(
        ofSteps(call, frame, (inner) => runProgram(call, work, inner)),
        (returned) => catching(() => complete(call, { writes: acceptWrites(call, returned) }, true))
      )
    case "sleep":
      return sleep(call, frame, work.wakeAt)
    case "approval":
    case "signal":
    case "confirm":
    case "escalation":
      return ask(call, frame, work)
  }
}

/** One attempt at a node's work, under its timeout, to writes that are checked and journaled. */
export const attempt: Perform = (call, frame) => {
  const { run } = call
  // A durable run waits for its commit anyway, and a yield here would split that commit in two.
  if (run.host !== undefined) return doWork(call, frame)
  const now = call.step.work.kind === "function" ? run.deadlines.lastRead : run.deadlines.now()
  if (now - run.yieldedAt < longestTurn) return doWork(call, frame)
  return Effect.flatMap(Effect.yieldNow, () => {
    run.yieldedAt = run.deadlines.now()
    return doWork(call, frame)
  })
}
