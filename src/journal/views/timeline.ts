import type { ErrorInfo } from "../../graph/error-info.ts"
import { addUsage, noUsage, unknownUsage, type Usage } from "../../graph/usage.ts"
import type { Recorded } from "../entries.ts"
import { Rejected } from "../errors.ts"
import type { Fingerprints, Completion } from "../events.ts"
import { describeError, type Failure, tagOf } from "../failure.ts"
import { Journal } from "../journal.ts"
import { isPart, type Place, type PlaceKind, placeKinds } from "../place.ts"
import { ShownValues } from "./values.ts"

export type StepStatus =
  | "running"
  | "paused"
  | "retrying"
  | "completed"
  | "failed"
  | "timeout"
  | "skipped"
  /** Its undoing, or that of a step inside it, has begun. */
  | "undoing"
  | "compensated"
  /** Its undoing failed, or that of a step inside it, so its effects stand. */
  | "notUndone"
  | "interrupted"

/** One model call, and the attempt that made it. */
export interface AttemptUsage {
  readonly attempt: number
  readonly usage: Usage
}

/**
 * A step, an arm, an item or a round. Times are milliseconds since the epoch. A map's `items` counts those that
 * have not begun too, and a loop's `rounds` those so far.
 */
export interface TimelineStep extends Pick<Completion, "via" | "arm" | "items" | "rounds"> {
  readonly path: string
  readonly kind: PlaceKind
  readonly status: StepStatus
  readonly attempts: number
  /** How often the process died while the step's own code ran. */
  readonly crashes: number
  readonly startedAt: number
  readonly endedAt?: number
  /** How much of its time so far it spent waiting: for a person, a timer, a retry or to be resumed. */
  readonly waited?: number
  readonly reads: Fingerprints
  readonly writes: Fingerprints
  /** Its latest failure, even if it recovered. */
  readonly error?: ErrorInfo
  readonly retryAt?: number
  /** The path to answer, and the deadline or the end of a sleep. */
  readonly waiting?: { readonly path: string; readonly until?: number }
  /** `note` is the text that came with a No. */
  readonly answered?: { readonly by: string | null; readonly at: number; readonly note?: string }
  /** Of its model calls, and those of the steps inside it. Absent if there were none. */
  readonly usage?: Usage
  /** Its own model calls. One that is in flight, or that a crash cut off, has unknown usage. */
  readonly calls?: ReadonlyArray<AttemptUsage>
  /** Its latest attempt has emitted chunks, and the events after this `seq` have those that are still kept. */
  readonly streamedAfter?: number
  readonly notes?: ReadonlyArray<string>
  /** It ended in the run that this one was forked from. */
  readonly inherited?: true
  readonly steps: ReadonlyArray<TimelineStep>
}

export interface Timeline {
  readonly forked?: { readonly from: string; readonly at: string }
  readonly steps: ReadonlyArray<TimelineStep>
}

type Steps = ReadonlyArray<TimelineStep>

/** A step's model calls. A call's usage is unknown until an entry tells it, which a crash prevents. */
export const callsAt = ({ entries = [] }: Place): ReadonlyArray<AttemptUsage> => {
  const calls: Array<AttemptUsage> = []
  for (const entry of entries) {
    if (entry.type === "calling") calls.push({ attempt: entry.attempt, usage: unknownUsage })
    if (entry.type !== "usage") continue
    const open = calls.findLastIndex(({ attempt, usage }) => attempt === entry.attempt && usage === unknownUsage)
    calls[open === -1 ? calls.length : open] = { attempt: entry.attempt, usage: entry.usage }
  }
  return calls
}

export const callsModel = ({ entries = [] }: Place): boolean =>
  entries.some(({ type }) => type === "transcript" || type === "calling")

/** The latest failure at a place, or the one that cut it off. */
export const failureAt = ({ entries, cut }: Place): Failure | undefined =>
  cut?.failure ?? entries?.flatMap((entry) => ("failure" in entry && entry.failure) || []).at(-1)

/** One try of a step. One that a crash cut off, or that goes on, has no end. */
export interface Try {
  readonly started: Recorded<"started">
  failed?: Recorded<"failed">
}

export const triesAt = ({ entries = [] }: Place): ReadonlyArray<Try> => {
  const tries: Array<Try> = []
  for (const entry of entries) {
    if (entry.type === "started") tries.push({ started: entry })
    else if (entry.type === "failed" && tries.length > 0) tries.at(-1)!.failed = entry
  }
  return tries
}

/** The wait that is open at a place, until something else happens to it. */
const waitingAt = (place: Place): Recorded<"waiting"> | undefined => {
  const { waiting, answered, failures, isOpen } = place
  return isOpen && waiting && waiting.seq > Math.max(answered?.seq ?? 0, failures?.at(-1)?.seq ?? 0)
    ? waiting
    : undefined
}

const timeouts = new Set(["NodeTimeout", "WaitExpired"])

const isGoing = ({ status }: TimelineStep): boolean => status === "running" || status === "retrying"

/** How the undoing of a step stands, or of the steps inside it. */
const undoStatus = (steps: Steps): StepStatus | undefined => {
  const statuses = new Set(
    steps.map((step): StepStatus => {
      if (step.kind !== "undo" || step.status === "skipped") return step.status
      if (step.status === "completed") return "compensated"
      return step.status === "failed" || step.status === "timeout" ? "notUndone" : "undoing"
    })
  )
  return (["notUndone", "undoing", "compensated"] as const).find((status) => statuses.has(status))
}

const partStatus = (steps: Steps): StepStatus => {
  if (steps.some(isGoing)) return "running"
  const statuses = new Set(steps.map(({ status }) => (status === "timeout" ? "failed" : status)))
  const unfinished = (["paused", "failed", "notUndone", "interrupted"] as const).find((status) => statuses.has(status))
  return unfinished ?? undoStatus(steps) ?? "completed"
}

const statusOf = (place: Place, steps: Steps, active: boolean): StepStatus => {
  const { end, cut } = place
  if (end?.type === "skipped") return "skipped"
  // A node is undone before its fallback too, which takes nothing from the fallback's result.
  if (end !== undefined)
    return undoStatus(end.via === "fallback" ? steps.filter(({ kind }) => kind === "fallback") : steps) ?? "completed"
  if (isPart(place)) return partStatus(steps)
  if (cut !== undefined) {
    if (cut.failure === undefined) return undoStatus(steps) ?? "interrupted"
    return cut.failure.path === place.path && timeouts.has(tagOf(cut.failure.error)) ? "timeout" : "failed"
  }
  if (waitingAt(place) !== undefined) return "paused"
  if (place.failed?.retryAt !== undefined) return "retrying"
  if (active && steps.some(isGoing)) return "running"
  if (steps.some(({ status }) => status === "paused" || status === "retrying")) return "paused"
  return active ? "running" : "interrupted"
}

/** The times in which no engine was at work on a run: it had paused, failed or crashed. */
class IdleTimes {
  /** Each with the sum of those before it. */
  readonly #gaps: Array<{ readonly from: number; readonly to: number; readonly before: number }> = []
  #workedUntil: number | undefined
  #isInherited = true

  /** A fork inherits no record of its source's pauses. There, any time with no code in flight counts as one. */
  apply({ type, path, time }: Recorded, isInFlight: boolean): void {
    if (type === "active") this.#isInherited = false
    if ((type === "active" || (this.#isInherited && path !== "" && !isInFlight)) && this.#workedUntil !== undefined)
      this.#gaps.push({ from: this.#workedUntil, to: time, before: this.#until(time) })
    if (path !== "" || ["active", "paused", "suspended", "ended"].includes(type)) this.#workedUntil = time
  }

  /** How much of a span of time was spent at work. */
  workIn(from: number, to: number): number {
    return to - from - (this.#until(to) - this.#until(from))
  }

  #until(time: number): number {
    let [low, high] = [0, this.#gaps.length]
    while (low < high) {
      const middle = (low + high) >> 1
      if (this.#gaps[middle]!.from < time) low = middle + 1
      else high = middle
    }
    const gap = this.#gaps[low - 1]
    return gap === undefined ? 0 : gap.before + Math.min(time, gap.to) - gap.from
  }
}

/** The timeline of a journal as it grows. It describes anew only the steps that an entry has touched. */
export class GrowingTimeline {
  readonly journal: Journal = new Journal({ whole: true })
  readonly #idle = new IdleTimes()
  readonly #described = new Map<Place, TimelineStep>()

  constructor() {
    this.journal.listener = { cut: (place) => this.#forget(place) }
  }

  /** The `seq` of the last entry that it has. */
  get seq(): number {
    return this.journal.facts.seq
  }

  apply(entry: Recorded): void {
    this.#idle.apply(entry, this.journal.inFlight.size > 0)
    this.journal.apply(entry)
    if (entry.path === "") this.#described.clear()
    this.#forget(this.journal.at(entry.path))
  }

  get timeline(): Timeline {
    const { facts, root } = this.journal
    return {
      ...(facts.forked && { forked: { from: facts.forked.from, at: facts.forked.at } }),
      steps: this.#stepsIn(root)
    }
  }

  stepAt(place: Place): TimelineStep {
    let step = this.#described.get(place)
    if (step === undefined) this.#described.set(place, (step = this.#describe(place)))
    return step
  }

  #stepsIn({ children = [] }: Place): Steps {
    return children.filter(({ first }) => first > 0).map((child) => this.stepAt(child))
  }

  #forget(place: Place | undefined): void {
    for (let each = place; each !== undefined; each = each.parent) this.#described.delete(each)
  }

  /** Of a step's own code, only its tries and its fallback are work. */
  #workOf(place: Place, steps: Steps, startedAt: number, endedAt: number): number {
    const { is } = placeKinds[place.kind]
    if (is === "wait") return 0
    if (
      is !== "code" ||
      steps.some(({ kind }) => kind !== "undo" && kind !== "fallback" && placeKinds[kind].is !== "wait")
    )
      return this.#idle.workIn(startedAt, endedAt)
    const tries = triesAt(place)
    const fallback = steps.find(({ kind }) => kind === "fallback")
    return tries.reduce(
      (sum, { started, failed }, at) =>
        sum + this.#idle.workIn(started.time, failed?.time ?? tries[at + 1]?.started.time ?? endedAt),
      fallback === undefined ? 0 : (fallback.endedAt ?? endedAt) - fallback.startedAt - (fallback.waited ?? 0)
    )
  }

  #describe(place: Place): TimelineStep {
    const { path, started, chose, end, answered, entries = [] } = place
    const { forked, status: last } = this.journal.facts
    const kind = place.side === "undo" ? "undo" : place.kind
    const steps = this.#stepsIn(place)
    const status = statusOf(place, steps, last?.type === "active")
    const startedAt = Math.min(
      entries.find(({ seq }) => seq >= place.first)?.time ?? Infinity,
      steps[0]?.startedAt ?? place.since
    )
    // A streamed item is journaled as completed only once its producer has ended.
    const lastEnd = isPart(place) && end?.type !== "skipped" ? steps.at(-1)?.endedAt : undefined
    const endedAt = lastEnd ?? end?.time ?? (isPart(place) ? undefined : place.cut?.time)
    const until = endedAt ?? Math.max(startedAt, last?.time ?? 0, entries.at(-1)?.time ?? 0)
    const waited = until - startedAt - this.#workOf(place, steps, startedAt, until)
    const {
      via,
      items = started?.count,
      rounds = kind === "loop" ? steps.length : undefined
    } = end?.type === "completed" ? end : {}
    const [failure, waiting, calls] = [failureAt(place), waitingAt(place), callsAt(place)]
    const note = answered?.refusal && failure?.error instanceof Rejected ? failure.error.note : undefined
    const notes = entries.flatMap((entry) => (entry.type === "note" ? [entry.message] : []))
    const streamed = entries.findLast(({ type }) => type === "streamed" || type === "started")
    const usage = [...calls, ...steps].reduce((sum, each) => addUsage(sum, each.usage ?? noUsage), noUsage)
    const shown = new ShownValues(this.journal)
    return {
      path,
      kind,
      status,
      attempts: started?.attempt ?? 0,
      crashes: place.crashes?.length ?? 0,
      startedAt,
      reads: shown.readsOf(place),
      writes: shown.writesOf(place),
      ...(endedAt !== undefined && { endedAt }),
      ...(waited > 0 && { waited }),
      ...(via !== undefined && { via }),
      ...(items !== undefined && { items }),
      ...(rounds !== undefined && { rounds }),
      ...(chose && { arm: chose.arm ?? "otherwise" }),
      ...(failure && { error: describeError(failure.error, failure.path) }),
      ...(status === "retrying" && place.failed?.retryAt !== undefined && { retryAt: place.failed.retryAt }),
      ...(waiting && { waiting: { path: waiting.wait, ...(waiting.until !== undefined && { until: waiting.until }) } }),
      ...(answered && { answered: { by: answered.by ?? null, at: answered.at, ...(note !== undefined && { note }) } }),
      ...(usage.calls > 0 && { usage }),
      ...(calls.length > 0 && { calls }),
      ...(streamed?.type === "streamed" && { streamedAfter: streamed.seq }),
      ...(notes.length > 0 && { notes }),
      ...(forked && end && end.seq < forked.seq && { inherited: true }),
      steps
    }
  }
}

/** Every step of a run, nested as the flow is, in the order in which they began. */
export const timelineOf = (entries: ReadonlyArray<Recorded>): Timeline => {
  const growing = new GrowingTimeline()
  for (const entry of entries) growing.apply(entry)
  return growing.timeline
}
