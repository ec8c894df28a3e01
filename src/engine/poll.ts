import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import * as Logger from "effect/Logger"
import type * as Scope from "effect/Scope"
import { realPause } from "./real-pause.ts"
import type { Registry } from "./registry.ts"
import type { StoreService } from "./store.ts"
import type { Worker } from "./worker.ts"

const pollPause = 100
const reapPause = 500
/** A run that its own runner leaves for this long, being full, dead or without its flow, is anyone's. */
const overdueAfter = 1000
const dueAtOnce = 1000
const watchedAtOnce = 200

/** Finds what other processes and the passing of time have done: answers, dead owners, and runs that are due. */
export const poll = Effect.fnUntraced(function* (
  store: StoreService,
  registry: Registry,
  worker: Worker,
  recover: boolean
): Effect.fn.Return<never, never, Scope.Scope> {
  const { active, watchers, placement } = worker

  const deliverNudges = Effect.gen(function* () {
    for (const { id, nudges } of yield* store.nudged) {
      const stretch = active.get(id)
      if (stretch !== undefined && nudges > stretch.mailbox.seen) yield* stretch.refresh
    }
  })

  const stopLostRuns = Effect.gen(function* () {
    // Listed first, since the store's answer may not know a run that begins meanwhile.
    const stretches = [...active.values()]
    const epochs = new Map((yield* store.owned).map(({ key, epoch }) => [key, epoch]))
    for (const { lease, run } of stretches) if (epochs.get(lease.key) !== lease.epoch) run.suspend()
  })

  const takeDueRuns = Effect.fnUntraced(function* (now: number) {
    const due = yield* store.due(registry.versions, now, dueAtOnce)
    const here = due.filter((id) => placement.isHere(id))
    for (const id of here) worker.take(id)
    if (here.length === due.length) return
    for (const id of yield* store.due(registry.versions, now - overdueAfter, dueAtOnce)) worker.take(id)
  })

  let reapedAt = -Infinity
  let failing = false
  const look = Effect.gen(function* () {
    const now = yield* Clock.currentTimeMillis
    if (active.size > 0) yield* deliverNudges
    if (performance.now() - reapedAt >= reapPause) {
      reapedAt = performance.now()
      if (active.size > 0) yield* stopLostRuns
      if (recover || watchers.size > 0) yield* store.reap(now)
    }
    if (recover && placement.runsNodes && !worker.hasBacklog) yield* takeDueRuns(now)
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

  const told = Latch.makeUnsafe()
  yield* placement.listen(() => told.openUnsafe())
  for (;;) {
    told.closeUnsafe()
    yield* logged
    yield* Effect.raceFirst(realPause(pollPause), told.await)
  }
})
