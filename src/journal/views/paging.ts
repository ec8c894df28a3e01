import type { StepStatus, Timeline, TimelineStep } from "./timeline.ts"

/** What a page leaves out. `total` and `byStatus` count all the items or rounds that have begun. */
export interface Omitted {
  readonly total: number
  readonly offset: number
  readonly limit: number
  readonly byStatus: Readonly<Partial<Record<StepStatus, number>>>
}

export interface PagedStep extends TimelineStep {
  readonly steps: ReadonlyArray<PagedStep>
  readonly folded?: Omitted
}

export interface PagedTimeline extends Timeline {
  readonly steps: ReadonlyArray<PagedStep>
}

const pageSize = 50
const urgency: ReadonlyArray<StepStatus> = [
  "notUndone",
  "failed",
  "timeout",
  "undoing",
  "paused",
  "retrying",
  "running",
  "skipped"
]

/** A step with only one page of its items or rounds, those that need attention first, and a loop's latest. */
export const pageOf = (step: TimelineStep, offset = 0): PagedStep => {
  const { kind, steps } = step
  if ((kind !== "map" && kind !== "loop") || steps.length <= pageSize)
    return { ...step, steps: steps.slice(offset).map((inner) => pageOf(inner)) }
  const groups = Map.groupBy(steps, ({ status }) => status)
  const ordered = urgency
    .flatMap((status) => groups.get(status) ?? [])
    .concat((kind === "loop" ? steps.toReversed() : steps).filter(({ status }) => !urgency.includes(status)))
  const byStatus = Object.fromEntries(groups.entries().map(([status, group]) => [status, group.length]))
  return {
    ...step,
    steps: ordered.slice(offset, offset + pageSize).map((inner) => pageOf(inner)),
    folded: { total: steps.length, offset, limit: pageSize, byStatus }
  }
}

export const paged = (timeline: Timeline): PagedTimeline => ({
  ...timeline,
  steps: timeline.steps.map((step) => pageOf(step))
})
