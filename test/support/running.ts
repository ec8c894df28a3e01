import { Effect, Fiber } from "effect"
import { TestClock } from "effect/testing"
import { run, runPromise } from "../../src/index.ts"
import { freshShared } from "../../src/runtime/shared.ts"

/** The error that a promise rejects with. */
export const rejection = (promise) =>
  promise.then(
    (value) => Promise.reject(new Error(`Expected a rejection, got ${JSON.stringify(value)}`)),
    (error) => error
  )

/** Runs a flow with breakers and a cache of its own, and gives its output or error with its events. */
export const observed = async (flow, input = {}, options = {}) => {
  const events = []
  const onEvent = (event) => void events.push(event)
  const ended = await runPromise(flow, input, { services: freshShared, onEvent, ...options }).then(
    (output) => ({ output }),
    (error) => ({ error })
  )
  const ofType = (type) => events.filter((event) => event.type === type)
  return { ...ended, events, ofType, paths: (type) => ofType(type).map((event) => event.path) }
}

/** For `it.effect`: runs a flow while the test clock moves on by `duration`, and gives its Result. */
export const runFor = (duration, flow, input = {}, options = {}) =>
  Effect.gen(function* () {
    const fiber = yield* Effect.forkChild(Effect.result(run(flow, input, options)), { startImmediately: true })
    yield* TestClock.adjust(duration)
    return yield* Fiber.join(fiber)
  })

export const untilAborted = (signal) =>
  new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)))

export const turn = () => new Promise((resolve) => setImmediate(resolve))

export const boom = (message = "boom") => {
  throw new Error(message)
}
