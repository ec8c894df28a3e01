import { hash, randomUUID } from "node:crypto"
import * as Clock from "effect/Clock"
import type * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Fiber from "effect/Fiber"
import * as Logger from "effect/Logger"
import * as Predicate from "effect/Predicate"
import * as Tracer from "effect/Tracer"
import type { FlowGraph } from "../graph/graph.ts"
import { Deadlines } from "./deadlines.ts"
import type { EventBody, EventHook, Fingerprints } from "./events.ts"
import { CaptureValues, Observers, type StubFinder, Stubs } from "./settings.ts"
import type { Cell, Cells } from "./values/cell.ts"

export interface RunOptions {
  /** Names the run in events, spans and `step.runId`. A random UUID by default. */
  readonly runId?: string | undefined
  /** Cancels the run: steps in flight are aborted, started ones are undone, and it fails with `Cancelled`. */
  readonly signal?: AbortSignal | undefined
  readonly onEvent?: EventHook | undefined
  /** Puts values in events and spans, which otherwise hold key names and fingerprints. */
  readonly captureValues?: boolean | undefined
  /** The most that one value may take as JSON. 32 MB by default. */
  readonly maxValueBytes?: number | undefined
}

export const defaultMaxValueBytes: number = 32 * 1024 * 1024

/** What every step of one run shares. */
export class RunState {
  readonly id: string
  readonly flow: FlowGraph
  readonly clock: Clock.Clock
  readonly deadlines: Deadlines
  readonly maxValueBytes: number
  readonly captureValues: boolean
  readonly stubs: StubFinder | undefined
  readonly traced: boolean
  /** False when nothing would see an event or a span, so that none need be made. */
  readonly watched: boolean
  /** Attempts that a sibling's failure does not interrupt, and that a cancellation must therefore reach. */
  readonly shielded: Set<{ cancel(): void }> = new Set()
  traceId: string | undefined
  /** When the run last let the event loop turn. */
  yieldedAt: number
  // Never shown, so a fingerprint cannot be checked against a guess.
  readonly #salt: string = randomUUID()
  readonly #hooks: ReadonlyArray<EventHook>
  readonly #services: Context.Context<never>
  readonly #fingerprints = new WeakMap<Cell, string>()
  #hookFailed = false

  constructor(flow: FlowGraph, options: RunOptions, fiber: Fiber.Fiber<unknown, unknown>) {
    const observers = fiber.getRef(Observers)
    this.id = options.runId ?? randomUUID()
    this.flow = flow
    this.clock = fiber.getRef(Clock.Clock)
    this.deadlines = new Deadlines(this.clock)
    this.maxValueBytes = options.maxValueBytes ?? defaultMaxValueBytes
    this.captureValues = options.captureValues ?? fiber.getRef(CaptureValues)
    this.stubs = fiber.getRef(Stubs)
    this.traced = fiber.getRef(Tracer.Tracer) !== Tracer.nativeTracer
    this.#hooks = options.onEvent === undefined ? observers : [...observers, options.onEvent]
    this.watched = this.traced || this.#hooks.length > 0
    this.yieldedAt = this.deadlines.now()
    this.#services = fiber.context
  }

  fingerprints(cells: Cells): Fingerprints {
    return Object.fromEntries(Array.from(cells, ([key, cell]) => [key, this.#fingerprint(cell)]))
  }

  #fingerprint(cell: Cell): string {
    let fingerprint = this.#fingerprints.get(cell)
    if (fingerprint === undefined) {
      this.#fingerprints.set(cell, (fingerprint = hash("sha256", `${this.#salt}=${cell.text}`).slice(0, 16)))
    }
    return fingerprint
  }

  /** Shaped as a UUID, which every API that takes such a key accepts. */
  idempotencyKey(path: string): string {
    const hex = hash("sha256", `${this.#salt}@${path}`)
    return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-4${hex.slice(13, 16)}-8${hex.slice(17, 20)}-${hex.slice(20, 32)}`
  }

  emit(body: EventBody): void {
    if (this.#hooks.length === 0) return
    const stamp = { runId: this.id, flow: this.flow.id, time: this.clock.currentTimeMillisUnsafe() }
    const event = { ...body, ...stamp, ...(this.traceId !== undefined && { traceId: this.traceId }) }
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
    if (this.#hooks.length > 0) this.emit({ type: "warning", path, message })
    else this.#log(Effect.logWarning(message))
  }

  // Once for each run: a broken hook would fail on every event.
  #reportHook(error: unknown): void {
    if (!this.#hookFailed) this.#log(Effect.logError("An event hook failed. The run goes on.", error))
    this.#hookFailed = true
  }

  #log(line: Effect.Effect<void>): void {
    const annotated = Effect.annotateLogs(line, "keyflow.run.id", this.id)
    Effect.runForkWith(this.#services)(Effect.provideService(annotated, Logger.LogToStderr, true))
  }
}
