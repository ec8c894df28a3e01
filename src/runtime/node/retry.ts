import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Random from "effect/Random"
import * as Schedule from "effect/Schedule"
import type { Policy, Retry } from "../../graph/graph.ts"
import type { Pacer as AnyPacer } from "../../graph/model-work.ts"
import { BreakerOpen, Crashed } from "../../journal/errors.ts"
import { type Failure, failureOf, isPermanent, thrown, traitOf } from "../../journal/failure.ts"
import { crashesOf, mostCrashes, type Place } from "../../journal/place.ts"
import type { Call, Frame, Perform, Performed } from "../frame.ts"
import { waitFor } from "../lane.ts"
import { inSpan } from "../spans.ts"

type Pacer = AnyPacer<Failure>

const longestDefaultPause = 30_000

const backOff = (failures: number): Effect.Effect<number> =>
  Effect.map(Random.next, (jitter) => Math.min(1000 * 2 ** (failures - 1), longestDefaultPause) * (0.8 + 0.4 * jitter))

/** A Schedule has state. Each failure of a node steps it once, those from before a restart too. */
const scheduled = (schedule: Schedule.Schedule<unknown, unknown, unknown>, path: string): Pacer => {
  let step: ((now: number, input: unknown) => Effect.Effect<[unknown, Duration.Duration], unknown>) | undefined
  let stepped = 0
  return Effect.fnUntraced(
    function* (failures) {
      step ??= yield* Schedule.toStep(schedule)
      let pause = 0
      for (const { time, failure } of failures.slice(stepped))
        pause = Duration.toMillis((yield* step(time, failure.error))[1])
      stepped = failures.length
      return pause
    },
    Effect.orElseSucceed(() => undefined),
    Effect.catchDefect((cause) => Effect.fail(thrown(path, cause, "retry")))
  )
}

const counted =
  (retry: Extract<Retry, { kind: "times" }>, path: string): Pacer =>
  (failures) => {
    try {
      if (failures.length > retry.times) return Effect.succeed(undefined)
      if (retry.while !== undefined && !retry.while(failures.at(-1)?.failure.error)) return Effect.succeed(undefined)
    } catch (cause) {
      return Effect.fail(thrown(path, cause, "retry.while"))
    }
    return retry.delay === undefined ? backOff(failures.length) : Effect.succeed(retry.delay)
  }

/** A server may say how long to stay away. */
const atLeastRetryAfter = (pause: number | undefined, error: unknown): number | undefined => {
  const asked = traitOf(error, "retryAfter")
  return pause !== undefined && typeof asked === "number" && asked > pause && asked < Infinity ? asked : pause
}

const pacerOf = ({ step: { work, policy }, path }: Call): Pacer => {
  // A program is not retried as a whole: it gives its `retry` to its own steps.
  const retry = work.kind === "program" ? undefined : policy.retry
  const own = retry && (retry.kind === "times" ? counted(retry, path) : scheduled(retry.schedule, path))
  const pace: Pacer = (failures) => {
    const error = failures.at(-1)?.failure.error
    const hopeless = isPermanent(error) || (error instanceof BreakerOpen && error.path === path)
    return own === undefined || hopeless
      ? Effect.succeed(undefined)
      : Effect.map(own(failures), (pause) => atLeastRetryAfter(pause, error))
  }
  return (work.kind === "function" && work.model?.pace?.(pace)) || pace
}

export const paced = (timeout: number | undefined, retry: Retry | undefined): Policy => ({
  ...(timeout !== undefined && { timeout }),
  ...(retry && { retry })
})

/** A shorter pause keeps its slot, so that a service that is down slows a map rather than meeting all its items. */
const longestHeldPause = 60_000

/** A run that only waits this long to retry lets a run that has no slot have its own. */
const shortestFreePause = 100

/** Why a function that was cut off must not simply be called again. */
const crashOf = ({ path, step, run }: Call, place: Place): Failure | undefined => {
  if (place.started === undefined || place.started.seq < (place.escalated?.seq ?? 0) || run.host === undefined)
    return undefined
  const crashed = (message: string): Failure => failureOf(new Crashed({ path, message }))
  if (step.policy.onCrash === "escalate")
    return crashed(`"${path}" was cut off, and may or may not have had its effect.`)
  const [count, { alone, seq }] = [crashesOf(place), place.started]
  const isCause = count >= mostCrashes && alone === true && place.crashes!.at(-1)! > seq
  return isCause ? crashed(`"${path}" was in flight at ${count} crashes.`) : undefined
}

/** Makes an attempt, and after a failure those that the node's pace allows. */
const tryAt = (call: Call, frame: Frame, next: Perform, attempt: number, pace?: Pacer): Performed => {
  const { path, run } = call
  call.attempt = attempt
  return Effect.catch(attempt === 1 ? next(call, frame) : tryAgain(call, frame, next), (failure) => {
    const time = run.now
    const failures = call.failures!
    failures.push({ failure, time })
    const pacer = pace ?? pacerOf(call)
    return Effect.flatMap(pacer(failures), (pause) => {
      const again = pause !== undefined && { retryAt: Math.min(time + pause, Number.MAX_SAFE_INTEGER) }
      run.announce(call, { type: "failed", path, attempt, failure, ...again }, time)
      if (pause === undefined) return Effect.fail(failure)
      return Effect.flatMap(pauseFor(frame, pause), () => tryAt(call, frame, next, attempt + 1, pacer))
    })
  })
}

const tryAgain = (call: Call, frame: Frame, next: Perform): Performed => {
  const { path, run, attempt } = call
  const since = run.journal?.at(path)?.failures?.at(-1)?.seq ?? 0
  return inSpan(run, `attempt ${attempt}`, path, (span) => {
    span?.attribute("keyflow.attempt", attempt)
    return next(call, since > frame.since ? { ...frame, since } : frame)
  })
}

const pauseFor = (frame: Frame, pause: number): Effect.Effect<unknown> =>
  frame.run.host !== undefined && pause > (frame.lane.isTop ? shortestFreePause : longestHeldPause)
    ? waitFor(frame, Math.ceil(frame.run.now + pause), undefined, pause <= longestHeldPause)
    : Effect.sleep(pause)

/** Tries a node until it has its writes or its retries are spent, going on from what the journal holds. */
export const retry =
  (next: Perform): Perform =>
  (call, frame) => {
    const { path, step, run } = call
    const place = run.journal?.at(path)
    call.failures = place?.failures?.filter((failed) => failed.seq > frame.since) ?? []
    const started = place?.started?.attempt ?? 0
    const last = place?.failures?.at(-1)
    if (last === undefined || last.attempt < started) {
      // A subflow or a wait that was cut short is still in the same attempt; a function must be called anew.
      if (step.work.kind !== "function" && step.work.kind !== "spawn")
        return tryAt(call, frame, next, Math.max(started, 1))
      const crashed = place && crashOf(call, place)
      return crashed ? Effect.fail(crashed) : tryAt(call, frame, next, started + 1)
    }
    if (last.seq <= frame.since) return tryAt(call, frame, next, last.attempt + 1)
    if (last.retryAt === undefined) return Effect.fail(last.failure)
    return Effect.flatMap(pauseFor(frame, last.retryAt - run.now), () => tryAt(call, frame, next, last.attempt + 1))
  }
