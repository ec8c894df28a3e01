import type * as Effect from "effect/Effect"
import type * as Tracer from "effect/Tracer"
import type { FlowGraph, Labels, Question } from "../graph/graph.ts"
import type { ByName, Entry } from "../journal/entries.ts"
import type { EventBody, FlowEvent } from "../journal/events.ts"
import type { Failure } from "../journal/failure.ts"
import type { Cells } from "../values/cell.ts"
import type { Texts } from "../values/fields.ts"
import type { Deadlines } from "./deadlines.ts"
import type { Permits } from "./permits.ts"
import type { ValueReader } from "./run-values.ts"
import type { ValueWriter } from "./value-writer.ts"

export interface Answer {
  readonly writes: Texts
  readonly by?: string | undefined
  readonly at: number
  /** The signatures of the schemas that checked `writes`. */
  readonly schemas?: ByName<string> | undefined
  /** Set for a message: its position in the run's queue. */
  readonly message?: number | undefined
}

/** How a question was settled: by an answer, or by its deadline. */
export type Settlement = Answer | { readonly writes?: undefined }

/** What a person or machine needs in order to answer. */
export interface Asked {
  readonly kind: Question["kind"]
  readonly role?: string | undefined
  readonly description?: string | undefined
  readonly reads: Cells
  readonly answer: object
  readonly since: number
  readonly deadline: number | undefined
  readonly failure: Failure | undefined
}

/** What has reached a durable run from outside. */
export interface Mail {
  readonly settlements: ReadonlyMap<string, Settlement>
  /** The waits that the store is settling with a message or as expired. */
  readonly settling: ReadonlySet<string>
  /** By signal, how many messages no wait has. A signal with none is left out. */
  countMessages(): Map<string, number>
  /** The oldest message for this signal that no wait has. */
  nextMessage(signal: string): Answer | undefined
  /** Its time, moved to just after that of whatever the store took before it. */
  cameAt(answer: Answer): number
  /** Ends once `ready` holds, which is asked at each delivery. The run does not pause while it holds. */
  until(ready: () => boolean): Effect.Effect<void>
}

export type LastEntry = Extract<Entry, { readonly type: "ended" | "paused" | "suspended" }>

/** How many permits `Host.suspects` has. */
export const suspectsAtOnce = 16

/** What an engine lends a run to make it durable. A run in memory has none. */
export interface Host {
  readonly reader: ValueReader
  readonly writer: ValueWriter
  readonly mail: Mail
  readonly deadlines: Deadlines
  readonly tenant: string | undefined
  readonly labels: Labels
  /** Tells apart the services of runs that share a cache. */
  readonly cacheScope: string
  /** The `seq` at which the run paused, if that is how it last stopped and its flow has not changed; or else 0. */
  readonly pausedAt: number
  /** Held by a step that has been in flight at several crashes, so that the next ones come to name their cause. */
  readonly suspects: Permits
  /** Gives the first event. */
  begin(span: Tracer.Span | undefined): EventBody
  /** Sends an entry on its way to the store. */
  write(entry: Entry & { readonly time: number }): void
  /** Ends once the journal so far is on disk, or the run has been suspended because it cannot be. */
  readonly flush: Effect.Effect<void>
  /** Lets the wait be found and answered. `afresh` throws its settlement away. */
  open(wait: string, asked: Asked, afresh: boolean): void
  /** Settles an open wait with a message or as expired, unless an answer came first. */
  settle(wait: string, settlement: Settlement): Effect.Effect<void>
  /** Takes a message off the queue, with the next commit. False if it has been taken before. */
  take(message: number): boolean
  /** Gives up a step that forks may share. True if no other run has it, and so this one is to undo it. */
  leave(step: string): Effect.Effect<boolean>
  /** Starts a child run, unless it has been started. */
  spawn(flow: FlowGraph, input: Cells, id: string): Effect.Effect<void, unknown>
  /** Every part of the run is waiting, or no longer is. */
  idle(idle: boolean): void
  /** An event that the journal does not hold. */
  passing(event: FlowEvent): void
  /** Stores how the run stopped: with `ended` and its keys, or else by pause or suspension. Gives what was stored. */
  finish(ended: LastEntry | undefined, keys: Cells | undefined): Effect.Effect<LastEntry>
}
