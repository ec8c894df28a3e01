import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import { Deadlines } from "../runtime/deadlines.ts"
import type { RunOptions } from "../runtime/run-state.ts"
import { suspectsAtOnce } from "../runtime/host.ts"
import { Permits } from "../runtime/permits.ts"
import { ActiveRun, type Leased, type Surroundings } from "./active-run.ts"
import { requireFit } from "./audit.ts"
import { type ChunkReader, ChunkWriter } from "./chunks.ts"
import { anywhere, type Placement } from "./placement.ts"
import { realPause } from "./real-pause.ts"
import { faultOf, type Held, refuse } from "./refusal.ts"
import type { Registry } from "./registry.ts"
import { type RunIdentity, type ServicesFor, servicesOf } from "./run-services.ts"
import { type NamedRun, Slots } from "./slots.ts"
import type { Claim, Created, DueRun, RunRow, StoreError, StoreService } from "./store.ts"
import { type Folded, Journals, knownOf } from "./stored-run.ts"
import { summaryOf } from "./summary.ts"
import { hasBegun, requireCarriedFit } from "./threads.ts"
import { Watchers } from "./watchers.ts"

export interface WorkerOptions {
  readonly store: StoreService
  readonly registry: Registry
  readonly services: Context.Context<never>
  readonly servicesFor: ServicesFor | undefined
  readonly runOptions: RunOptions
  readonly texts: Surroundings["texts"]
  readonly spawn: Surroundings["spawn"]
  readonly maxRuns: number
  readonly now: () => number
}

/** A run with all that it needs to go on, but a lease. */
export interface ReadyRun extends Pick<Leased, "flow" | "folded" | "summary" | "input"> {
  readonly run: RunIdentity & Pick<RunRow, "createdAt" | "parent" | "forkedFrom">
}

const storeRetryPause = 500

/** Holds up to `maxRuns` runs in memory, and a queue of those that are to come. */
export class Worker {
  readonly watchers: Watchers = new Watchers()
  readonly active: Map<string, ActiveRun> = new Map()
  /** Runs that a failing store keeps from going on. */
  readonly troubled: Map<string, StoreError> = new Map()
  readonly placement: Placement
  readonly journals: Journals
  /** Opened when the store may have something for this engine, so that it looks before its next poll. */
  readonly mayHaveWork: Latch.Latch = Latch.makeUnsafe()
  closing = false
  readonly #options: WorkerOptions
  readonly #suspects = new Permits(suspectsAtOnce)
  readonly #chunks: ChunkWriter
  readonly #deadlines: Deadlines
  readonly #slots: Slots
  readonly #closed = Latch.makeUnsafe()

  constructor(options: WorkerOptions) {
    this.#options = options
    this.#slots = new Slots(options.maxRuns)
    this.#chunks = new ChunkWriter(options.store, options.now)
    const placement = options.store.placement ?? anywhere
    this.placement = options.maxRuns === 0 ? { ...placement, runsNodes: false, isHere: () => false } : placement
    this.#deadlines = new Deadlines(Context.get(options.services, Clock.Clock))
    this.journals = new Journals(options.store, (id) => this.active.get(id)?.journal)
  }

  get hasBacklog(): boolean {
    return this.#slots.hasBacklog
  }

  /** Claims queued runs as slots come free. One fiber does it, so that no run inherits another's context. */
  get dispatch(): Effect.Effect<never> {
    return this.#slots.dispatch(
      () => !this.closing,
      (run) => this.#inSlot(run, this.#claim(run.id)),
      (id) => this.active.get(id)?.yieldSlot() ?? false
    )
  }

  /** How far a run has streamed, and what of that is not yet in the store, if it is running here. */
  streamOf(id: string): Parameters<ChunkReader["read"]>[0] {
    const { position = 0, unsent = [] } = this.#chunks.outboxOf(id) ?? {}
    const lease = this.active.get(id)?.lease
    return lease && { epoch: lease.epoch, position, unsent }
  }

  /** The run may be due, or have an answer waiting. */
  wake({ id, tenant }: NamedRun, wakeAt: number = this.#options.now()): void {
    const active = this.active.get(id)
    if (active !== undefined) Effect.runFork(active.refresh)
    if (this.#slots.used.has(id)) this.#slots.wantedAgain.add(id)
    else if (this.placement.isHere(id)) this.take({ id, tenant, wakeAt })
    else this.placement.tell(id)
  }

  /** As `wake`, but past `maxRuns`: a run that is to be cancelled must not wait for others to end. */
  takeNow(run: NamedRun): void {
    if (this.#slots.used.has(run.id)) this.wake(run)
    else this.#inSlot(run, this.#claim(run.id))
  }

  /** The run is due. */
  take(run: DueRun): void {
    this.#slots.enqueue(run)
  }

  /**
   * Stores a new run with `create`, and starts it at once if a slot is free, which saves a claim. `create` is told
   * whether to take the lease.
   */
  admit<E>(ready: ReadyRun, create: (own: boolean) => Effect.Effect<Created, E>): Effect.Effect<Created, E> {
    const { run } = ready
    return Effect.uninterruptible(
      Effect.suspend(() => {
        const own = !this.hasBacklog && !this.#slots.used.has(run.id) && this.placement.isHere(run.id)
        if (own) this.#slots.give(run)
        return Effect.map(
          Effect.onError(create(own), () => Effect.sync(() => own && this.#inSlot(run, this.#disown(run.id)))),
          (created) => {
            if ("lease" in created && created.lease !== undefined) {
              this.#inSlot(run, this.#run(ready, { lease: created.lease, carried: created.carried }))
              return created
            }
            if (own) this.#free(run)
            if ("lease" in created && !created.queued) this.wake(run)
            return created
          }
        )
      })
    )
  }

  /** Gives nodes in flight up to `drain` milliseconds to finish, then suspends every run. */
  readonly close: (drain: number) => Effect.Effect<void> = Effect.fnUntraced(
    { self: this },
    function* (this: Worker, drain: number) {
      this.closing = true
      this.#closed.openUnsafe()
      this.placement.leave()
      const deadline = performance.now() + drain
      while (this.#slots.used.size > 0) {
        const late = performance.now() >= deadline
        if (late) this.#options.store.shortenRetries?.()
        for (const { run } of Array.from(this.active.values())) {
          run.drain()
          if (late || run.inFlight === 0) run.suspend()
        }
        yield* realPause(late ? 1 : 10)
      }
      this.#deadlines.close()
      for (const id of this.watchers.all()) this.watchers.changed(id)
    }
  )

  /** `work` gives the run's row if the run has ended. */
  #inSlot(run: NamedRun, work: Effect.Effect<RunRow | void>): void {
    this.#slots.used.add(run.id)
    Effect.runForkWith(this.#options.services)(work).addObserver((exit) =>
      this.#free(run, (exit._tag === "Success" && exit.value) || undefined)
    )
  }

  #free(run: NamedRun, ended?: RunRow): void {
    this.#slots.free(run, this.#options.now)
    this.watchers.changed(run.id, false, ended)
  }

  #claim(id: string): Effect.Effect<RunRow | void> {
    const { store, now } = this.#options
    const known = this.journals.peek(id)
    const resumed = Effect.flatMap(store.claim(id, now(), knownOf(known)), (claim) =>
      claim === undefined
        ? Effect.undefined
        : Effect.suspend(() => this.journals.take(claim, known)).pipe(
            Effect.flatMap((folded) => this.#prepare(claim, folded)),
            Effect.catchDefect((cause) =>
              Effect.succeed(this.#persist(id, refuse(store, claim, undefined, summaryOf(claim.run), faultOf(cause))))
            )
          )
    )
    return Effect.matchEffect(resumed, {
      onSuccess: (work) => work ?? Effect.void,
      onFailure: (error) => Effect.andThen(this.#trouble(id, error), this.#disown(id))
    })
  }

  /** After a failure, the store may or may not have given this engine the run. Either way it is taken anew. */
  #disown(id: string): Effect.Effect<void> {
    const { store, now } = this.#options
    const disowned = Effect.suspend(() => store.disown(id, now()))
    return Effect.map(this.#persist(id, disowned), () => void this.#slots.wantedAgain.add(id))
  }

  /** Gives the work of running a run that has been claimed, or of refusing it. */
  #prepare(claim: Claim, folded: Folded): Effect.Effect<Effect.Effect<RunRow | void>, StoreError> {
    const { store, registry } = this.#options
    const [{ run }, { journal }] = [claim, folded]
    const found = { folded, summary: summaryOf(run) }
    const fitting = Effect.tap(registry.flowOf(run, journal), (flow) =>
      requireFit(this.#options, { row: run, journal }, flow)
    )
    return Effect.matchEffect(fitting, {
      onSuccess: (flow) => Effect.succeed(this.#run({ run, flow, ...found }, claim)),
      onFailure: (why) => {
        if (why._tag === "StoreError") return Effect.fail(why)
        return Effect.succeed(
          why._tag === "NoSuchRun"
            ? Effect.void
            : this.#persist(run.id, refuse(store, claim, journal, found.summary, why))
        )
      }
    })
  }

  #run(ready: ReadyRun, held: Held): Effect.Effect<RunRow | void> {
    const { store, texts } = this.#options
    const { id } = ready.run
    if (held.carried === undefined || hasBegun(ready.folded.journal)) return this.#withServices(ready, held)
    return Effect.matchEffect(requireCarriedFit(texts, id, ready.flow, held.carried), {
      onSuccess: () => this.#withServices(ready, held),
      onFailure: (why) =>
        why._tag === "StoreError"
          ? Effect.andThen(this.#trouble(id, why), this.#disown(id))
          : this.#persist(id, refuse(store, held, ready.folded.journal, ready.summary, why))
    })
  }

  #withServices(ready: ReadyRun, held: Held): Effect.Effect<RunRow | void> {
    const { store, servicesFor } = this.#options
    const { id } = ready.run
    if (servicesFor === undefined) return this.#activate(ready, held, "")
    return Effect.scoped(
      Effect.matchEffect(Effect.raceFirst(servicesOf(servicesFor, ready.run), this.#closed.await), {
        onSuccess: (own) =>
          own ? Effect.provideContext(this.#activate(ready, held, own.cacheScope), own.context) : this.#disown(id),
        onFailure: (why) => this.#persist(id, refuse(store, held, ready.folded.journal, ready.summary, why))
      })
    )
  }

  #activate(ready: ReadyRun, held: Held, cacheScope: string): Effect.Effect<RunRow | void> {
    const { store, runOptions, texts, spawn } = this.#options
    const { flow, run, folded, summary, input } = ready
    const { id, thread } = run
    return Effect.withFiber((fiber) => {
      folded.key = held.lease.key
      const around: Surroundings = {
        store,
        chunks: this.#chunks,
        texts,
        spawn,
        cacheScope,
        suspects: this.#suspects,
        deadlines: this.#deadlines,
        options: runOptions,
        onCommit: () => this.watchers.changed(id, true),
        onIdle: () => this.#slots.sleeps(id),
        onPassing: (event, after) => {
          if (this.active.get(id) === active) this.watchers.streamed(id, this.#chunks.add(held.lease, event, after))
        }
      }
      const active: ActiveRun = new ActiveRun(
        { flow, run, folded, summary, input, lease: held.lease, inbox: held.inbox, carried: held.carried },
        around,
        fiber
      )
      this.active.set(id, active)
      if (this.closing) active.run.suspend()
      else if (this.#slots.wantedAgain.has(id)) Effect.runFork(active.refresh)
      return Effect.flatMap(active.work, () => {
        this.active.delete(id)
        return Effect.map(this.#afterWork(active, ready, held), () => {
          this.#chunks.end(id)
          if (active.outcome === "pending") this.#slots.wantedAgain.add(id)
          // Its end gives the thread's next run the turn.
          if (thread !== undefined) this.mayHaveWork.openUnsafe()
          const { ending } = active
          return ending && Object.assign({}, ready.run, ending)
        })
      })
    })
  }

  /** Sees to it that the store knows how a run left memory. */
  #afterWork(active: ActiveRun, ready: ReadyRun, held: Held): Effect.Effect<void> {
    const { id } = ready.run
    const { outcome, failure } = active
    if (outcome === "paused" || outcome === "pending") this.journals.keep(id, ready.folded)
    if (typeof outcome === "string") return failure === undefined ? Effect.void : this.#trouble(id, failure)
    const released = Effect.flatMap(
      Effect.suspend(() => active.release),
      (again) => (typeof again === "string" ? Effect.void : Effect.fail(again))
    )
    // What the store can never take is dropped, so that the run can still be seen, cancelled or resumed.
    const orRefused = Effect.catchIf(
      released,
      (error) => error.permanent === true,
      (error) =>
        Effect.flatMap(Effect.catchTag(this.journals.load(id), "NoSuchRun", Effect.die), ({ journal }) =>
          refuse(this.#options.store, held, journal, ready.summary, error)
        )
    )
    return Effect.andThen(outcome.permanent ? Effect.void : this.#trouble(id, outcome), this.#persist(id, orRefused))
  }

  /** Repeats a write until the store takes it. What a run has done stays in memory until then, and is not lost. */
  #persist(id: string, write: Effect.Effect<unknown, StoreError>): Effect.Effect<void> {
    return Effect.matchEffect(write, {
      onSuccess: () => Effect.void,
      onFailure: (error) =>
        this.closing
          ? Effect.void
          : Effect.andThen(
              this.#trouble(id, error),
              Effect.suspend(() => this.#persist(id, write))
            )
    })
  }

  #trouble(id: string, error: StoreError): Effect.Effect<void> {
    return Effect.suspend(() => {
      this.troubled.set(id, error)
      this.watchers.changed(id)
      return Effect.map(realPause(this.closing ? 0 : storeRetryPause), () => void this.troubled.delete(id))
    })
  }
}
