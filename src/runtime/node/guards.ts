// Breakers and limits, which all the runs of a process share. Neither holds anything for a step while it waits.
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type { Breaker, Limit } from "../../graph/graph.ts"
import { BreakerOpen } from "../../journal/errors.ts"
import { catching, failureIn, failureOf, isPermanent, thrown, traitOf } from "../../journal/failure.ts"
import type { Call, Frame, Perform, Performed } from "../frame.ts"
import type { Lane } from "../lane.ts"
import { Permits } from "../permits.ts"
import { sharedInstance } from "../shared.ts"
import { lenientInput } from "./contract.ts"
import { stopGrace } from "./invoke.ts"

/** Whether a subflow goes on with an attempt that was let in before the run paused. */
const goesOn = ({ run, path, attempt }: Call): boolean => run.journal?.at(path)?.started?.attempt === attempt

/** Closed until `failures` attempts in a row have failed; then open, but for one probe every `resetAfter`. */
interface BreakerState {
  failures: number
  openedAt: number
  probing: boolean
}

/** Such an error says nothing of the service's health. */
const isAboutOneRequest = (error: unknown): boolean =>
  traitOf(error, "aboutOneRequest") === true || (isPermanent(error) && traitOf(error, "outage") !== true)

const throughBreaker = (options: Breaker, call: Call, frame: Frame, next: Perform): Performed => {
  const { name, failures, resetAfter } = options
  const { run, path } = call
  const state = sharedInstance(call, "breaker", options, (): BreakerState => ({
    failures: 0,
    openedAt: 0,
    probing: false
  }))
  let probe = state.failures >= failures && !goesOn(call)
  // The clock may have been set back since it opened.
  if (probe && (state.probing || Math.abs(run.now - state.openedAt) < resetAfter)) {
    throw failureOf(
      new BreakerOpen({ path, breaker: name, message: `"${path}" was not tried: the breaker "${name}" is open.` })
    )
  }
  const wasOpen = probe
  state.probing ||= probe
  const endProbe = (): void => {
    if (probe) state.probing = probe = false
  }
  const lane: Lane = { idle: () => (endProbe(), frame.lane.idle()), wake: (proceed) => frame.lane.wake(proceed) }
  return Effect.onExit(
    Effect.suspend(() => next(call, { ...frame, lane })),
    (exit) =>
      Effect.sync(() => {
        endProbe()
        // An attempt from before the breaker opened neither closes it nor keeps it open for longer.
        if (state.failures >= failures && !wasOpen) return
        const failure = Exit.isFailure(exit) ? failureIn(exit.cause, path) : undefined
        if (Exit.isSuccess(exit)) state.failures = 0
        else if (failure !== undefined && !isAboutOneRequest(failure.error) && ++state.failures >= failures)
          state.openedAt = run.now
      })
  )
}

export const breaker =
  (options: Breaker, next: Perform): Perform =>
  (call, frame) =>
    Effect.flatten(catching(() => throughBreaker(options, call, frame, next)))

/** The attempts that count together under a limit. */
class Gate {
  readonly permits: Permits
  readonly #rate: Limit["rate"]
  readonly #queue = new Permits(1)
  /** The times of the latest starts, in a ring. */
  readonly #starts: Array<number> = []
  #next = 0

  constructor({ concurrency = Infinity, rate }: Limit) {
    this.permits = new Permits(concurrency)
    this.#rate = rate
  }

  isUnused(now: number): boolean {
    const latest = this.#starts.at(this.#next - 1) ?? -Infinity
    return this.permits.isUnused && this.#queue.isUnused && latest + (this.#rate?.per ?? 0) <= now
  }

  // Effect's RateLimiter refills as it goes, so one window can see nearly twice `count`. This never does.
  turn({ run }: Call): Effect.Effect<void> {
    if (this.#rate === undefined) return Effect.void
    const { count, per } = this.#rate
    const first = this.#queue.holder()
    const free = Effect.suspend(() => {
      const pause = (this.#starts[this.#next] ?? -Infinity) + per - run.now
      return pause > 0 ? Effect.sleep(Math.min(pause, per)) : Effect.void
    })
    const counted = Effect.map(Effect.andThen(first.taken, free), () => {
      this.#starts[this.#next] = run.now
      this.#next = (this.#next + 1) % count
    })
    return Effect.ensuring(counted, Effect.sync(first.release))
  }
}

const groupOf = (call: Call, { by }: Limit): string => {
  const { run, path } = call
  try {
    const group: unknown =
      by === undefined ? "" : by(lenientInput(call), { runId: run.id, path, tenant: run.tenant, labels: run.labels })
    if (typeof group !== "string") throw new TypeError("It must return a string.")
    return group
  } catch (cause) {
    throw thrown(path, cause, "limit.by")
  }
}

const gateOf = (call: Call, options: Limit, group: string): Gate => {
  const shared = sharedInstance(call, "limit", options, () => ({ gates: new Map<string, Gate>(), sweepAt: 1000 }))
  const { gates } = shared
  if (gates.size >= shared.sweepAt) {
    for (const [key, gate] of gates) if (gate.isUnused(call.run.now)) gates.delete(key)
    shared.sweepAt = Math.max(1000, 2 * gates.size)
  }
  if (!gates.has(group)) gates.set(group, new Gate(options))
  return gates.get(group)!
}

const underLimit = (options: Limit, call: Call, frame: Frame, next: Perform): Performed => {
  const group = groupOf(call, options)
  const key = JSON.stringify([options.name, group])
  const holderOf = (): ReturnType<Permits["holder"]> =>
    (frame.heldPermits?.get(key) ?? gateOf(call, options, group).permits).holder()
  let permit = holderOf()
  let over = false
  const lane: Lane = {
    idle: () => (permit.release(), frame.lane.idle()),
    // The gate may have been swept away during the wait.
    wake: (proceed) => frame.lane.wake(() => over || (permit = holderOf()).take(proceed))
  }
  // A node in a subflow that asked for a second permit of the same limit could wait for ever.
  const nested = options.concurrency !== undefined && call.step.work.kind !== "function"
  const inner: Frame = {
    ...frame,
    lane,
    ...(nested && { heldPermits: new Map(frame.heldPermits).set(key, new Permits(1)) })
  }
  const release = (): void => {
    over = true
    const { whenStopped, run } = call
    if (whenStopped === undefined) return permit.release()
    // Work that was cut off is still at the service until it stops.
    const timer = Effect.runFork(Effect.map(run.clock.sleep(stopGrace), permit.release))
    whenStopped(() => (timer.interruptUnsafe(), permit.release()))
  }
  // The permit comes first, or attempts that had their turn could queue for permits and then start together.
  return permit.taken.pipe(
    Effect.andThen(() => (goesOn(call) ? Effect.void : gateOf(call, options, group).turn(call))),
    Effect.andThen(() => next(call, inner)),
    Effect.ensuring(Effect.sync(release))
  )
}

export const limit =
  (options: Limit, next: Perform): Perform =>
  (call, frame) =>
    Effect.flatten(catching(() => underLimit(options, call, frame, next)))
