import { hash, randomUUID } from "node:crypto"
import * as Clock from "effect/Clock"
import type * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Fiber from "effect/Fiber"
import * as Latch from "effect/Latch"
import * as Predicate from "effect/Predicate"
import * as References from "effect/References"
import * as Tracer from "effect/Tracer"
import type { FlowGraph, Labels } from "../graph/graph.ts"
import { nodesIn } from "../graph/traverse.ts"
import type { Budget } from "../graph/usage.ts"
import type { Data, Entry } from "../journal/entries.ts"
import { type EventBody, type EventHook, eventOf, type Fingerprints } from "../journal/events.ts"
import { Journal } from "../journal/journal.ts"
import { noSpending, spend } from "../journal/spending.ts"
import { fingerprintOf } from "../journal/texts.ts"
import { memoize } from "../memoize.ts"
import type { Cell, Cells } from "../values/cell.ts"
import { Deadlines } from "./deadlines.ts"
import type { Call } from "./frame.ts"
import type { Host } from "./host.ts"
import { Meter } from "./meter.ts"
import { ValueReader } from "./run-values.ts"
import { CaptureValues, Observers, type StubFinder, Stubs } from "./settings.ts"
import { annotate } from "./spans.ts"

/** The options of `run` and `runPromise`. */
export interface RunOptions {
  /** Names the run in events, spans and `step.runId`. A random UUID by default. */
  readonly runId?: string | undefined
  /** Whom the run belongs to. Nodes get it as `step.tenant`, and no cached result crosses tenants. */
  readonly tenant?: string | undefined
  /** Cancels the run: steps in flight are aborted, started ones are undone, and it fails with `Cancelled`. */
  readonly signal?: AbortSignal | undefined
  /** The most that the run's model calls may use. Past it the run fails with `BudgetExceeded`. */
  readonly budget?: Budget | undefined
  /** Is told of everything that the run does. */
  readonly onEvent?: EventHook | undefined
  /** Puts values in events and spans, which otherwise hold key names and fingerprints. */
  readonly captureValues?: boolean | undefined
  /** The most that one value may take as JSON. 32 MB by default. */
  readonly maxValueBytes?: number | undefined
}

export const defaultMaxValueBytes: number = 32 * 1024 * 1024

/** Whether a run in memory must know what it has done: to undo it, to go on from it, or to judge it fit to cache. */
const looksBack = memoize((flow: FlowGraph) =>
  nodesIn(flow.steps).some(
    ({ work: { kind }, policy: { compensate, retry, cache } }) =>
      compensate !== undefined ||
      (kind === "flow" && retry !== undefined) ||
      (kind !== "function" && cache !== undefined)
  )
)

const noLabels: Labels = Object.freeze({})

/** Shaped as a UUID, which every API that takes such a key accepts. */
export const idempotencyKeyOf = (nonce: string, path: string): string => {
  const hex = hash("sha256", `${nonce}@${path}`)
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-4${hex.slice(13, 16)}-8${hex.slice(17, 20)}-${hex.slice(20, 32)}`
}

/** What every step of one run shares. */
export class RunState {
  readonly id: string
  readonly flow: FlowGraph
  readonly tenant: string | undefined
  readonly clock: Clock.Clock
  readonly deadlines: Deadlines
  readonly maxValueBytes: number
  readonly captureValues: boolean
  readonly stubs: StubFinder | undefined
  readonly traced: boolean
  /** False when nothing would see an event or a span, so that none need be made. */
  readonly watched: boolean
  readonly host: Host | undefined
  /** Absent where nothing can be undone or gone through again, so that such a run holds no old values. */
  readonly journal: Journal | undefined
  readonly reader: ValueReader | undefined
  readonly meter: Meter
  /** Goes into idempotency keys. */
  readonly nonce: string
  readonly salt: string
  readonly services: Context.Context<never>
  /** Attempts that an interruption does not stop, and that a cancellation or suspension must therefore reach. */
  readonly shielded: Set<{ cancel(): void; abandon(): void }> = new Set()
  /** When each waiting lane will wake by itself. With `stays`, the run pauses only to give up its slot. */
  readonly timers: Set<{ readonly until: number; readonly stays: boolean }> = new Set()
  labels: Labels
  traceId: string | undefined
  /** When the run last let the event loop turn. */
  yieldedAt: number
  cancelled = false
  suspended = false
  /** No further attempt may begin. */
  draining = false
  #drained: Latch.Latch | undefined
  /** How many of a durable run's attempts have begun and not ended. */
  inFlight = 0
  #fiber: Fiber.Fiber<unknown, unknown> | undefined
  readonly #hooks: ReadonlyArray<EventHook>
  #hookFailed = false

  constructor(flow: FlowGraph, options: RunOptions, fiber: Fiber.Fiber<unknown, unknown>, host?: Host) {
    const observers = fiber.getRef(Observers)
    this.id = options.runId ?? randomUUID()
    this.flow = flow
    this.host = host
    this.tenant = host?.tenant ?? options.tenant
    this.labels = host?.labels ?? noLabels
    this.reader =
      host?.reader ?? (looksBack(flow) ? new ValueReader(flow, new Journal(), () => Effect.succeed([])) : undefined)
    this.journal = this.reader?.journal
    this.meter = new Meter(this.journal?.facts.spending ?? noSpending())
    if (host === undefined) this.meter.spending.budget = options.budget
    this.salt = host?.reader.journal.created.salt ?? randomUUID()
    this.nonce = host?.reader.journal.nonce ?? this.salt
    this.clock = fiber.getRef(Clock.Clock)
    this.deadlines = host?.deadlines ?? new Deadlines(this.clock)
    this.maxValueBytes = options.maxValueBytes ?? defaultMaxValueBytes
    this.captureValues = options.captureValues ?? fiber.getRef(CaptureValues)
    this.stubs = fiber.getRef(Stubs)
    this.traced = fiber.getRef(Tracer.Tracer) !== Tracer.nativeTracer
    this.#hooks = options.onEvent === undefined ? observers : [...observers, options.onEvent]
    this.watched = this.traced || this.#hooks.length > 0
    this.yieldedAt = this.deadlines.now()
    this.services = fiber.context
  }

  get now(): number {
    return this.clock.currentTimeMillisUnsafe()
  }

  /** The entry becomes the journal's own: copying each one would show in what a node costs. */
  record(entry: Entry, time: number = this.now): void {
    const { journal } = this
    if (journal === undefined) return spend(this.meter.spending, entry)
    const recorded = entry as Entry & { time: number; seq: number }
    recorded.time = time
    this.host?.write(recorded)
    recorded.seq = journal.facts.seq + 1
    journal.apply(recorded)
  }

  /** Journals what has happened to a node, and tells whoever watches. */
  announce({ kind, span }: Pick<Call, "kind" | "span">, entry: Entry, time: number = this.now): void {
    this.record(entry, time)
    const event = this.watched ? eventOf(entry, time, kind) : undefined
    if (event !== undefined) this.emit(event, span)
  }

  /** A value as the journal is to hold it. `near` are cells that it may have much in common with. */
  keep(cell: Cell, near?: Cells): Data {
    return this.host === undefined ? cell : this.host.writer.keep(cell, near?.values())
  }

  /** The same cells, ready to be read. */
  load(cells: Cells): Effect.Effect<Cells> {
    return this.reader === undefined ? Effect.succeed(cells) : this.reader.load(cells)
  }

  /** Starts the run's steps, or its rollback, in the fiber that `cancel` and `suspend` interrupt. */
  fork<A, E>(work: Effect.Effect<A, E>): Effect.Effect<Fiber.Fiber<A, E>> {
    const tracked = Effect.withFiber((fiber) => {
      this.#fiber = fiber
      return this.suspended ? Effect.interrupt : work
    })
    return Effect.forkChild(tracked, { startImmediately: true })
  }

  cancel(): void {
    this.cancelled = true
    this.#fiber?.interruptUnsafe()
    for (const attempt of this.shielded) attempt.cancel()
  }

  drain(): void {
    this.draining = true
    this.#drained?.openUnsafe()
  }

  /** Ends once the run is draining. */
  get drained(): Effect.Effect<void> {
    return (this.#drained ??= Latch.makeUnsafe(this.draining)).await
  }

  /** Stops everything where it stands: nothing fails, falls back or is undone. */
  suspend(): void {
    this.suspended = true
    this.#fiber?.interruptUnsafe()
    for (const attempt of this.shielded) attempt.abandon()
  }

  fingerprints(cells: Cells): Fingerprints {
    return Object.fromEntries(Array.from(cells, ([key, cell]) => [key, this.fingerprint(cell)]))
  }

  fingerprint(cell: Cell): string {
    return (cell.fingerprint ??= this.reader?.refs.get(cell)?.fingerprint ?? fingerprintOf(this.salt, cell.text))
  }

  /** Tells the hooks of an event, and puts what it says on the span that it is about. */
  emit(body: EventBody, span?: Tracer.Span): void {
    if (span !== undefined) annotate(this, span, body)
    const passing = this.host !== undefined && (body.type === "chunk" || body.type === "warning")
    if (this.#hooks.length === 0 && !passing) return
    const stamp = { runId: this.id, flow: this.flow.id, time: this.now }
    const event = { ...body, ...stamp, ...(this.traceId !== undefined && { traceId: this.traceId }) }
    if (passing) this.host?.passing(event)
    for (const hook of this.#hooks) {
      try {
        const result = hook(event)
        if (Predicate.isPromiseLike(result)) result.then(undefined, (error) => this.#reportHook(error))
      } catch (error) {
        this.#reportHook(error)
      }
    }
  }

  /** A warning goes to the hooks, or to the log when there are none. */
  warn(path: string, message: string): void {
    this.emit({ type: "warning", path, message })
    if (this.#hooks.length === 0) this.#log(Effect.logWarning(message))
  }

  // Once for each run: a broken hook would fail on every event.
  #reportHook(error: unknown): void {
    if (!this.#hookFailed) this.#log(Effect.logError("An event hook failed. The run goes on.", error))
    this.#hookFailed = true
  }

  #log(line: Effect.Effect<void>): void {
    const annotated = Effect.annotateLogs(line, "keyflow.run.id", this.id)
    Effect.runForkWith(this.services)(Effect.provideService(annotated, References.LogToStderr, true))
  }
}
