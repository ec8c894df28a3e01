import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as References from "effect/References"
import type * as Scope from "effect/Scope"
import { chunksKept } from "./chunks.ts"
import type { Core } from "./core.ts"
import { upgradeQueued } from "./operations/deploys.ts"
import { realPause } from "./real-pause.ts"
import type { StoreError } from "./store.ts"

const pollPause = 100
const reapPause = 500
const tidyPause = 30_000
/** A run that its own runner leaves for this long, being full, dead or without its flow, is anyone's. */
const overdueAfter = 1000
/** Machines' clocks may differ by this much. */
const clockSlack = 5000
const dueAtOnce = 1000
const watchedAtOnce = 200

/** Finds what other processes and the passing of time have done: answers, dead owners, and runs that are due. */
export const poll = Effect.fnUntraced(function* (
  core: Core,
  recover: boolean
): Effect.fn.Return<never, never, Scope.Scope> {
  const { store, registry, worker } = core
  const { active, watchers, placement, mayHaveWork } = worker

  const readInboxes = Effect.gen(function* () {
    for (const { id, deliveries } of yield* store.withDeliveries) {
      const run = active.get(id)
      if (run !== undefined && deliveries > run.mail.seen) yield* run.refresh
    }
  })

  const stopLostRuns = Effect.gen(function* () {
    // Listed first, since the store's answer may not know a run that begins meanwhile.
    const runs = [...active.values()]
    const epochs = new Map((yield* store.owned).map(({ key, epoch }) => [key, epoch]))
    for (const { lease, run } of runs) if (epochs.get(lease.key) !== lease.epoch) run.suspend()
  })

  // A full engine looks too: what fell due long ago, or is another tenant's, goes before what it has queued.
  const takeDueRuns = Effect.fnUntraced(function* (now: number) {
    const due = yield* store.due(registry.versions, now, dueAtOnce)
    for (const run of due) if (placement.isHere(run.id)) worker.take(run)
    if (worker.hasBacklog) return
    for (const run of due) if (run.wakeAt <= now - overdueAfter) worker.take(run)
  })

  let reapedAt = -Infinity
  const findWork = Effect.gen(function* () {
    const now = yield* Clock.currentTimeMillis
    if (active.size > 0) yield* readInboxes
    if (performance.now() - reapedAt >= reapPause) {
      reapedAt = performance.now()
      if (active.size > 0) yield* stopLostRuns
      if (recover || watchers.size > 0) yield* store.reap(now)
    }
    if (recover && placement.runsNodes) yield* takeDueRuns(now)
  })

  let failing = false
  const warnOnce = (error: StoreError): Effect.Effect<void> => {
    const line = failing
      ? Effect.void
      : Effect.logWarning(`keyflow cannot use its store, and keeps trying. ${error.message}`)
    failing = true
    return Effect.provideService(line, References.LogToStderr, true)
  }

  const tidy = Effect.gen(function* () {
    const now = yield* Clock.currentTimeMillis
    yield* store.dropChunks({ writtenBefore: now - chunksKept.inAll, stoppedBefore: now - chunksKept.afterStop })
    yield* store.bringForward(now + clockSlack, now)
    // A process with older code may have queued more since this one opened.
    if (recover) yield* upgradeQueued(core)
  })
  // The first time is soon, for a store that only short-lived processes use.
  const tidying = Effect.forever(Effect.andThen(Effect.catch(tidy, warnOnce), realPause(tidyPause)))
  yield* Effect.forkScoped(Effect.andThen(realPause(1000), tidying))

  yield* placement.listen(() => mayHaveWork.openUnsafe())
  for (let watchedAt = -Infinity; ;) {
    mayHaveWork.closeUnsafe()
    const began = performance.now()
    yield* Effect.matchEffect(findWork, { onSuccess: () => Effect.sync(() => (failing = false)), onFailure: warnOnce })
    const took = performance.now() - began
    if (began - watchedAt >= pollPause / 2) {
      watchedAt = began
      for (const id of watchers.some(watchedAtOnce)) if (!active.has(id)) watchers.changed(id)
    }
    // However often it is told to, looking takes no more than a quarter of the time.
    const rest = Math.min(3 * took, reapPause)
    if (rest >= 1) yield* realPause(rest)
    yield* Effect.raceFirst(realPause(Math.max(0, pollPause - rest)), mayHaveWork.await)
  }
})
