import * as Effect from "effect/Effect"
import type * as Tracer from "effect/Tracer"
import { type Failure, report } from "../failure.ts"
import { type Call, type Frame, type NodeResult, record } from "../frame.ts"
import { Journal } from "../journal.ts"
import { inSpan, publish } from "../spans.ts"
import { attemptNode } from "./attempt.ts"
import { type Failed, pacerOf } from "./retry.ts"

type Attempted = Effect.Effect<NodeResult, Failure>

/** Tries a node until it has its writes or its retries are spent, going on from what the journal holds. */
export const attempts = (call: Call, outer: Frame, span: Tracer.Span | undefined): Attempted => {
  const { path, step } = call
  const { run } = outer
  const { retry } = step.policy
  if (retry === undefined && outer.journal === undefined && !run.watched) return attemptNode(call, outer, 1)

  const isSubflow = step.work.kind === "flow"
  const frame =
    isSubflow && retry !== undefined && outer.journal === undefined ? { ...outer, journal: new Journal() } : outer
  const known = frame.journal?.recordOf(path)
  const failures: Array<Failed> = known?.failures.filter((failed) => failed.seq > frame.since) ?? []
  const pace = pacerOf(retry, path)

  const tryAt = (attempt: number): Attempted => {
    const since = Math.max(frame.since, frame.journal?.recordOf(path)?.failures.at(-1)?.seq ?? 0)
    const once = (): Attempted => attemptNode(call, since === frame.since ? frame : { ...frame, since }, attempt)
    const traced =
      attempt === 1
        ? once()
        : inSpan(run, `attempt ${attempt}`, path, (own) => {
            own?.attribute("keyflow.attempt", attempt)
            return once()
          })
    return Effect.catch(traced, (failure) => {
      const time = run.clock.currentTimeMillisUnsafe()
      failures.push({ failure, time })
      return Effect.flatMap(pace(failures), (pause) => {
        const retries = pause !== undefined
        record(frame, { type: "failed", path, attempt, failure, ...(retries && { retryAt: time + pause }) })
        if (run.watched) {
          publish(run, span, {
            type: "attempt.failed",
            path,
            attempt,
            ...report(failure),
            ...(retries && { retryIn: pause })
          })
        }
        return retries ? tryAfter(pause, attempt + 1) : Effect.fail(failure)
      })
    })
  }
  const tryAfter = (pause: number, attempt: number): Attempted =>
    Effect.flatMap(Effect.sleep(pause), () => tryAt(attempt))

  const started = known?.started?.attempt ?? 0
  const last = known?.failures.at(-1)
  // A subflow that was cut short is still in the same attempt; a function must be called anew.
  if (last === undefined || last.attempt < started) return tryAt(isSubflow ? Math.max(started, 1) : started + 1)
  if (last.seq <= frame.since) return tryAt(last.attempt + 1)
  if (last.retryAt === undefined) return Effect.fail(last.failure)
  return tryAfter(last.retryAt - run.clock.currentTimeMillisUnsafe(), last.attempt + 1)
}
