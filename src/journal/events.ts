import type { ErrorInfo } from "../graph/error-info.ts"
import type { NodeStep, Question, Values, Work } from "../graph/graph.ts"
import type { Usage } from "../graph/usage.ts"
import type { Entry } from "./entries.ts"
import { report } from "./failure.ts"
import { isWaitKind, type PlaceKind, placeKinds } from "./place.ts"

export type WaitKind = Question["kind"] | "sleep"

/** What kind of step an event is about. An agent or a plan is a `program`. */
export type NodeKind =
  | "node"
  | "subflow"
  | "program"
  | "branch"
  | "parallel"
  | "race"
  | "spawn"
  | "map"
  | "loop"
  | "fallback"
  | "undo"
  | "notify"
  | WaitKind

const nodeKinds: Readonly<Record<Work["kind"], NodeKind>> = {
  function: "node",
  flow: "subflow",
  program: "program",
  spawn: "spawn",
  approval: "approval",
  signal: "signal",
  confirm: "confirm",
  escalation: "escalation",
  sleep: "sleep"
}

export const nodeKindOf = ({ work }: NodeStep): NodeKind => nodeKinds[work.kind]

/** Salted fingerprints by key. Within one run, equal values have equal fingerprints. */
export type Fingerprints = Readonly<Record<string, string>>

/** How an event tells of an error. */
export interface Reported {
  /** Its message may quote user code, and so a value. */
  readonly error: ErrorInfo
  /** What failed, in words that hold no value. Spans and logs use this. */
  readonly summary: string
}

/** Which step an event is about. */
export interface Located {
  readonly path: string
  readonly kind: NodeKind
}

export interface Completion {
  readonly writes: Fingerprints
  /** The writes themselves, only with `captureValues`. */
  readonly values?: Values
  /** Set when the writes did not come from the node's own `run`. */
  readonly via?: "cache" | "fallback" | "person"
  readonly arm?: string
  readonly items?: number
  readonly rounds?: number
}

/** An event before it is stamped. Durations are milliseconds. A run that has called a model ends with its `usage`. */
export type EventBody =
  | { readonly type: "run.started"; readonly version: number }
  /** A durable run goes on, after a pause, a suspension, a crash or a failure. */
  | { readonly type: "run.resumed"; readonly version: number }
  /** Only an answer or the timer at `wakeAt` can move the run, so it has left memory. */
  | { readonly type: "run.paused"; readonly duration: number; readonly wakeAt?: number }
  /** The run was stopped from outside, and can go on from where it stands. */
  | { readonly type: "run.suspended"; readonly duration: number }
  | { readonly type: "run.completed"; readonly duration: number; readonly usage?: Usage }
  | ({ readonly type: "run.failed"; readonly duration: number; readonly usage?: Usage } & Reported)
  | { readonly type: "run.cancelled"; readonly duration: number; readonly usage?: Usage }
  | ({
      readonly type: "node.started"
      /** The path of the container or node around it; empty at the top. */
      readonly parent: string
      readonly reads: Fingerprints
      /** The reads themselves, only with `captureValues`. */
      readonly values?: Values
    } & Located)
  // Every `node.started` is followed by exactly one of the next five.
  /** The run paused or was suspended around this step. It starts again when the run goes on. */
  | ({ readonly type: "node.paused"; readonly duration: number } & Located)
  | ({ readonly type: "node.completed"; readonly duration: number } & Located & Completion)
  | ({ readonly type: "node.failed"; readonly duration: number } & Located & Reported)
  | ({ readonly type: "node.skipped"; readonly duration: number } & Located & Partial<Reported>)
  | ({ readonly type: "node.interrupted"; readonly duration: number } & Located)
  | { readonly type: "node.compensated"; readonly path: string }
  | { readonly type: "attempt.started"; readonly path: string; readonly attempt: number }
  | ({
      readonly type: "attempt.failed"
      readonly path: string
      readonly attempt: number
      /** The pause before the next attempt; absent when there is none. */
      readonly retryIn?: number
    } & Reported)
  /** `until` is the end of a sleep, or the deadline of a question. */
  | { readonly type: "wait.opened"; readonly path: string; readonly kind: WaitKind; readonly until?: number }
  | { readonly type: "wait.answered"; readonly path: string; readonly by?: string }
  /** One model call has ended. */
  | { readonly type: "usage"; readonly path: string; readonly attempt: number; readonly usage: Usage }
  /** A node's remark on what it did, such as why `decide` took `otherwise`. */
  | { readonly type: "note"; readonly path: string; readonly message: string }
  | {
      readonly type: "chunk"
      readonly path: string
      readonly attempt: number
      /** Counts the attempt's chunks from 0. At 0 its text begins, again if a listener has reconnected. */
      readonly index: number
      readonly chunk: unknown
      /** The chunk is the next piece of a model's text. */
      readonly model?: true
    }
  /** With `lost`, some of the step's chunks are missing at this point of the stream. */
  | { readonly type: "warning"; readonly path: string; readonly message: string; readonly lost?: true }

/** Everything that a run tells its observers. */
export type FlowEvent = EventBody & {
  readonly runId: string
  readonly flow: string
  /** Milliseconds since the epoch. */
  readonly time: number
  /** Set when the run is traced. */
  readonly traceId?: string
}

/** Observing never alters a run: what a hook throws or rejects with is logged. */
export type EventHook = (event: FlowEvent) => unknown

/** The event that an entry of a step of this kind stands for, live or read back. A step's start and end are apart. */
export const eventOf = (entry: Entry, time: number, kind: PlaceKind): EventBody | undefined => {
  const { path } = entry
  if (placeKinds[kind].is === "container" || placeKinds[kind].is === "part") return undefined
  switch (entry.type) {
    case "started":
      return { type: "attempt.started", path, attempt: entry.attempt }
    case "failed": {
      const { attempt, failure, retryAt } = entry
      const retry = retryAt !== undefined && { retryIn: Math.max(0, retryAt - time) }
      return { type: "attempt.failed", path, attempt, ...report(failure), ...retry }
    }
    case "waiting": {
      const until = entry.until !== undefined && { until: entry.until }
      return { type: "wait.opened", path: entry.wait, kind: isWaitKind(kind) ? kind : "approval", ...until }
    }
    case "answered":
      return { type: "wait.answered", path: entry.wait, ...(entry.by !== undefined && { by: entry.by }) }
    case "usage":
      return { type: "usage", path, attempt: entry.attempt, usage: { ...entry.usage } }
    case "note":
      return { type: "note", path, message: entry.message }
    default:
      return undefined
  }
}

/** The event of a run's stopping. */
export const lastEventOf = (
  entry: Extract<Entry, { readonly type: "paused" | "suspended" | "ended" }>,
  duration: number,
  usage: Usage
): EventBody => {
  if (entry.type === "suspended") return { type: "run.suspended", duration }
  if (entry.type === "paused")
    return { type: "run.paused", duration, ...(entry.wakeAt !== undefined && { wakeAt: entry.wakeAt }) }
  const totals = { duration, ...(usage.calls > 0 && { usage }) }
  return entry.status === "failed" && entry.failure !== undefined
    ? { type: "run.failed", ...totals, ...report(entry.failure) }
    : { type: entry.status === "completed" ? "run.completed" : "run.cancelled", ...totals }
}
