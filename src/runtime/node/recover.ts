// What becomes of a node whose attempts are spent: its fallback, a skip, or a question to a person.
import * as Effect from "effect/Effect"
import { escalationStep, fallbackStep, questionOf } from "../../graph/side-steps.ts"
import type { Recorded } from "../../journal/entries.ts"
import { Forbidden, Rejected } from "../../journal/errors.ts"
import {
  catching,
  crashedAt,
  type Failure,
  failureOf,
  hasTag,
  isRecoverable,
  isSkippable
} from "../../journal/failure.ts"
import { sidePath } from "../../journal/path.ts"
import type { Cells } from "../../values/cell.ts"
import {
  byKey,
  type Call,
  type Frame,
  gather,
  type NodeResult,
  type Perform,
  performBeside,
  type Performed,
  sideCall
} from "../frame.ts"
import { rollBack, wasUndone } from "../rollback.ts"
import { complete, errorCell, keepAt, lenientInput, validate } from "./contract.ts"
import { rejection, suppliedWrites } from "./waits.ts"

/** What a skipped node writes: its error under the key `errorInto`, if it has both. */
export const errorWrite = ({ step }: Call, failure: Failure | undefined): Cells => {
  const { errorInto } = step.policy
  return new Map(failure && errorInto !== undefined ? [[errorInto, errorCell(failure)]] : [])
}

export const skip = (call: Call, failure: Failure | undefined): NodeResult => {
  const { run, path } = call
  if (run.journal !== undefined) {
    const written = errorWrite(call, failure)
    const writes = keepAt(run, path, written)
    const sets = Object.fromEntries(Array.from(written, ([key, cell]) => [key, cell.source!]))
    run.record({ type: "skipped", path, ...(failure && { failure }), ...(written.size > 0 && { writes, sets }) })
  }
  return (call.result = { failure })
}

const isRefusal = (error: unknown): boolean => error instanceof Rejected || error instanceof Forbidden

const skipOrFail = (call: Call, frame: Frame, failure: Failure): Performed =>
  (
    call.step.skipsRefusal
      ? isRefusal(failure.error)
      : call.step.policy.onFailure === "skip" && isSkippable(failure.error)
  )
    ? recoverBy(call, frame, "skip", failure)
    : Effect.fail(failure)

/** The fallback if it handles this error, or else a skip, or else the failure stands. */
const recoverFrom = (call: Call, frame: Frame, failure: Failure): Performed => {
  const { fallback } = call.step.policy
  const handled = fallback !== undefined && (fallback.on === undefined || hasTag(failure.error, fallback.on))
  return handled && isRecoverable(failure.error)
    ? recoverBy(call, frame, "fallback", failure)
    : skipOrFail(call, frame, failure)
}

/** A fallback is a step of its own, whose context is the failed node's input. */
const fallbackCall = (call: Call, error: unknown): Call => {
  const use = call.step.policy.fallback?.use
  const step = fallbackStep(call.step, {
    kind: "function",
    run: (_, context) => typeof use === "function" && use(lenientInput(call), error, context)
  })
  const standsIn = questionOf(call.step) !== undefined
  return { ...sideCall(call, "fallback", "fallback", step), reads: gather(step.reads, call.reads), standsIn }
}

/** Undoes what the node began, then applies its fallback or skip. */
const recoverBy = Effect.fnUntraced(function* (
  call: Call,
  frame: Frame,
  by: "fallback" | "skip",
  failure: Failure
): Effect.fn.Return<NodeResult, Failure> {
  const { run, path, step } = call
  const recorded = run.journal?.at(path)?.recovering
  if (recorded?.by !== by || recorded.seq <= frame.since) run.record({ type: "recovering", path, by, failure })
  // What a fallback has begun is undone only once the fallback is given up too.
  yield* rollBack({ ...frame, parent: path }, path, failure, by === "fallback" ? sidePath(path, "fallback") : undefined)
  if (by === "skip" || step.policy.fallback === undefined) return skip(call, failure)

  const inner = fallbackCall(call, failure.error)
  return yield* performBeside(inner, frame, path).pipe(
    Effect.flatMap((result) => run.load(byKey(inner.step.writes, result.writes ?? new Map()))),
    Effect.flatMap((writes) =>
      catching(() => {
        validate(call, writes, false)
        return complete(call, { writes, via: "fallback" }, false)
      })
    ),
    Effect.catch((second) => skipOrFail(call, frame, second))
  )
})

export const recover =
  (next: Perform): Perform =>
  (call, frame) => {
    const { run, path } = call
    const place = run.journal?.at(path)
    // A retry from outside gives the node itself another chance, unless some of it has been undone.
    if (place?.recovering !== undefined && (place.recovering.seq > frame.since || wasUndone(place)))
      return recoverBy(call, frame, place.recovering.by, place.recovering.failure)
    return Effect.catch(next(call, frame), (failure) =>
      crashedAt(failure.error, path) ? Effect.fail(failure) : recoverFrom(call, frame, failure)
    )
  }

// A rejection is already somebody's decision, which supplying the writes would overrule.
// A notice is about a question that is open already.
const needsPerson = ({ path, step, kind }: Call, { error }: Failure): boolean =>
  (crashedAt(error, path) && kind !== "notify") ||
  (step.policy.onFailure === "escalate" && isRecoverable(error) && !isRefusal(error))

/** Asks a person about each failure that the node's options, or its crashes, call for. */
export const escalate =
  (next: Perform): Perform =>
  (call, outer) => {
    const { path, run, step } = call
    const tryNode = (frame: Frame, index: number): Performed =>
      Effect.catch(
        Effect.suspend(() => next(call, frame)),
        (failure) => {
          if (!needsPerson(call, failure)) return Effect.fail(failure)
          run.record({ type: "escalated", path, index, failure })
          return askPerson(frame, { index, failure })
        }
      )

    const askPerson = Effect.fnUntraced(function* (
      frame: Frame,
      { index, failure }: Pick<Recorded<"escalated">, "index" | "failure">
    ): Effect.fn.Return<NodeResult, Failure> {
      const question = sideCall(call, "escalation", "escalation", escalationStep(step), index)
      const { writes } = yield* performBeside({ ...question, escalates: { node: call, failure } }, frame, path)
      const answer = yield* run.load(writes ?? new Map())
      const { end, answered } = run.journal?.at(question.path) ?? {}
      const action = answer.get("action")?.read()
      if (action === "supply") {
        const supplied = yield* catching(() => suppliedWrites(call, answer, answered ?? { at: run.now }))
        const refusal = rejection(call, supplied, answered?.by)
        return refusal
          ? yield* Effect.fail(failureOf(refusal))
          : complete(call, { writes: supplied, via: "person" }, true)
      }
      const answeredAt = end?.seq ?? Infinity
      if (action === "giveUp" && answeredAt > frame.since)
        return yield* crashedAt(failure.error, path) ? recoverFrom(call, frame, failure) : Effect.fail(failure)
      return yield* tryNode({ ...frame, since: Math.max(frame.since, end?.seq ?? 0) }, index + 1)
    })

    const escalated = run.journal?.at(path)?.escalated
    return escalated === undefined ? tryNode(outer, 0) : askPerson(outer, escalated)
  }
