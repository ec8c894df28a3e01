import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Logger from "effect/Logger"
import type { Registry } from "./registry.ts"
import type { StoreService } from "./store.ts"
import { realPause, type Worker } from "./worker.ts"

const pollPause = 100
const pollsPerReap = 5
const dueAtOnce = 1000
const watchedAtOnce = 200

/** Finds what other processes and the passing of time have done: answers, dead owners, and runs that are due. */
export const poll = (
  store: StoreService,
  registry: Registry,
  worker: Worker,
  recover: boolean
): Effect.Effect<never> => {
  let polls = 0
  let failing = false
  const look = Effect.gen(function* () {
    const now = yield* Clock.currentTimeMillis
    const { active, watchers } = worker
    if (active.size > 0) {
      for (const { id, nudges } of yield* store.nudged) {
        const stretch = active.get(id)
        if (stretch !== undefined && nudges > stretch.mailbox.seen) yield* stretch.refresh
      }
    }
    if ((recover || watchers.size > 0) && polls++ % pollsPerReap === 0) yield* store.reap(now)
    if (recover && !worker.hasBacklog)
      for (const id of yield* store.due(registry.versions, now, dueAtOnce)) worker.take(id)
    for (const id of watchers.some(watchedAtOnce)) if (!active.has(id)) watchers.changed(id)
    failing = false
  })
  const logged = Effect.catch(look, (error) => {
    const line = failing
      ? Effect.void
      : Effect.logWarning(`keyflow cannot use its store, and keeps trying. ${error.message}`)
    failing = true
    return Effect.provideService(line, Logger.LogToStderr, true)
  })
  return Effect.forever(Effect.andThen(logged, realPause(pollPause)))
}
