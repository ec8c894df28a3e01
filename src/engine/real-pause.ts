import * as Effect from "effect/Effect"

/** On the machine's own timers: waiting on a store or another process has nothing to do with a test's clock. */
export const realPause = (millis: number): Effect.Effect<void> =>
  Effect.callback((resume) => {
    const timer = setTimeout(() => resume(Effect.void), millis)
    return Effect.sync(() => clearTimeout(timer))
  })
