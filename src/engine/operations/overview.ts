import * as Effect from "effect/Effect"
import type { InvalidInput } from "../../journal/errors.ts"
import { invalid } from "../../journal/failure.ts"
import { patternOf } from "../../journal/path.ts"
import type { Core } from "../core.ts"
import type { RunOutcome, StoreError } from "../store.ts"
import type { Summary } from "../summary.ts"

/** Which runs `overview` sums up. */
export interface OverviewOptions {
  /** Only this tenant's runs. */
  readonly tenant?: string | undefined
  /** Runs started at or after this time. Seven days before `until` by default. */
  readonly since?: number | Date | undefined
  /** Runs started before this time. Now by default. */
  readonly until?: number | Date | undefined
  /** Into how many equal periods the time is split: 28 by default, and at most 1,000. */
  readonly buckets?: number | undefined
}

/** Sums over the runs that were started in one period. */
export interface Figures {
  readonly runs: number
  readonly completed: number
  readonly failed: number
  readonly cancelled: number
  /** From start to end of the completed runs, pauses included, in milliseconds. Null if none completed. */
  readonly meanDuration: number | null
  readonly longestDuration: number | null
  readonly tokens: number
  readonly cost: number
}

/** How one flow has been doing. A step's `path` has `[]` for each index. */
export interface Overview {
  readonly since: number
  readonly until: number
  readonly totals: Figures
  /** Oldest first. */
  readonly buckets: ReadonlyArray<Figures & { readonly since: number; readonly until: number }>
  /** The ten steps at which most runs failed. */
  readonly failingSteps: ReadonlyArray<{ readonly path: string; readonly failures: number }>
  /** The ten steps whose model calls cost most, or without prices used most tokens. */
  readonly costlySteps: ReadonlyArray<{ readonly path: string; readonly tokens: number; readonly cost: number }>
}

type Charge = Pick<Figures, "tokens" | "cost">

const week = 7 * 24 * 3600 * 1000
const mostBuckets = 1000
const mostSteps = 10
const pageSize = 2000

const noSums = () => ({ runs: 0, completed: 0, failed: 0, cancelled: 0, duration: 0, longest: 0, tokens: 0, cost: 0 })

const figuresOf = ({ duration, longest, ...sums }: ReturnType<typeof noSums>): Figures => ({
  ...sums,
  meanDuration: sums.completed === 0 ? null : duration / sums.completed,
  longestDuration: sums.completed === 0 ? null : longest
})

export const overview = Effect.fnUntraced(function* (
  { store, now }: Core,
  flow: string,
  { tenant, buckets: count = 28, ...period }: OverviewOptions
): Effect.fn.Return<Overview, InvalidInput | StoreError> {
  const until = Number(period.until ?? now() + 1)
  const since = Number(period.since ?? until - week)
  if (since >= until) return yield* invalid("since", '"since" must be before "until".')
  if (count > mostBuckets) return yield* invalid("buckets", `"buckets" must be at most ${mostBuckets}.`)
  const width = (until - since) / count
  const [totals, buckets] = [noSums(), Array.from({ length: count }, noSums)]
  const [failures, costs] = [new Map<string, number>(), new Map<string, Charge>()]

  const add = (run: RunOutcome): void => {
    const { usage, error, costs: byStep = {} }: Summary = JSON.parse(run.summary ?? "{}")
    for (const sums of [totals, buckets[Math.min(Math.floor((run.createdAt - since) / width), count - 1)]!]) {
      sums.runs++
      if (run.status === "completed" || run.status === "failed" || run.status === "cancelled") sums[run.status]++
      if (run.status === "completed") {
        sums.duration += run.updatedAt - run.createdAt
        sums.longest = Math.max(sums.longest, run.updatedAt - run.createdAt)
      }
      sums.tokens += (usage?.inputTokens ?? 0) + (usage?.outputTokens ?? 0)
      sums.cost += usage?.cost ?? 0
    }
    if (run.status === "failed" && error !== undefined) {
      const path = patternOf(error.path)
      failures.set(path, (failures.get(path) ?? 0) + 1)
    }
    for (const [path, { tokens, cost }] of Object.entries(byStep)) {
      const before = costs.get(path)
      costs.set(path, { tokens: tokens + (before?.tokens ?? 0), cost: cost + (before?.cost ?? 0) })
    }
  }

  let page: ReadonlyArray<RunOutcome> = []
  do {
    page = yield* store.outcomes({ flow, tenant, since, until }, page.at(-1), pageSize)
    page.forEach(add)
    yield* Effect.yieldNow
  } while (page.length === pageSize)

  return {
    since,
    until,
    totals: figuresOf(totals),
    buckets: buckets.map((sums, at) =>
      Object.assign(figuresOf(sums), { since: since + at * width, until: since + (at + 1) * width })
    ),
    failingSteps: Array.from(failures, ([path, times]) => ({ path, failures: times }))
      .toSorted((a, b) => b.failures - a.failures)
      .slice(0, mostSteps),
    costlySteps: Array.from(costs, ([path, charge]) => ({ path, ...charge }))
      .toSorted((a, b) => b.cost - a.cost || b.tokens - a.tokens)
      .slice(0, mostSteps)
  }
})
