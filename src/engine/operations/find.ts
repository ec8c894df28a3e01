// Finding runs and waits, and deleting runs.
import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import type { InvalidInput } from "../../journal/errors.ts"
import { invalid } from "../../journal/failure.ts"
import type { Core } from "../core.ts"
import { RunNotEnded } from "../errors.ts"
import { showWaits } from "../open-waits.ts"
import type { RunSummary, RunWait } from "../run-view.ts"
import type { EndedStatus } from "../status.ts"
import type * as Stored from "../store.ts"
import { listed } from "../summary.ts"

/** Which runs `list` gives. A run must match every part that is given. */
export type RunFilter = Stored.RunFilter<number | Date>

/** Which open waits `waits` gives: those of the runs that match. */
export interface WaitFilter extends Stored.WaitFilter<number | Date> {
  /** The same as `flow` with a list. */
  readonly flows?: ReadonlyArray<string> | undefined
}

/** Which runs `prune` deletes. */
export interface PruneOptions extends Stored.RunSelection<number | Date> {
  /** Runs that ended at least this long ago are deleted. */
  readonly olderThan: Duration.Input
  /** Completed and cancelled ones by default: a failed run can still be resumed. */
  readonly statuses?: ReadonlyArray<EndedStatus> | undefined
}

const inMillis = <Filter extends Stored.RunSelection<number | Date>>({ since, until, ...rest }: Filter) => ({
  ...rest,
  since: since?.valueOf(),
  until: until?.valueOf()
})

const oneWay = <A, E>(
  { before, after }: { readonly before?: unknown; readonly after?: unknown },
  page: Effect.Effect<A, E>
): Effect.Effect<A, E | InvalidInput> =>
  before === undefined || after === undefined
    ? page
    : Effect.fail(invalid("after", 'Give "before" or "after", but not both.'))

export const list = (
  { store }: Core,
  filter: RunFilter
): Effect.Effect<ReadonlyArray<RunSummary>, InvalidInput | Stored.StoreError> =>
  oneWay(
    filter,
    Effect.map(store.list(inMillis(filter)), (rows) => rows.map(listed))
  )

const ofWaits = ({ flows, flow, ...filter }: WaitFilter): Stored.WaitFilter =>
  inMillis({ ...filter, flow: flow === undefined ? flows : [flow].flat().filter((id) => flows?.includes(id) ?? true) })

export const waits = (
  { store, texts }: Core,
  filter: WaitFilter
): Effect.Effect<ReadonlyArray<RunWait>, InvalidInput | Stored.StoreError> =>
  oneWay(
    filter,
    Effect.flatMap(store.allWaits(ofWaits(filter)), (found) =>
      Effect.map(showWaits(texts, found), (shown) =>
        found.map(({ info: _info, ...wait }, at) => ({ ...wait, ...shown[at]! }) as RunWait)
      )
    )
  )

export const countWaits = ({ store }: Core, filter: WaitFilter): Effect.Effect<number, Stored.StoreError> =>
  store.countWaits(ofWaits(filter))

export const prune = (
  { store, now }: Core,
  { olderThan, statuses = ["completed", "cancelled"], ...selection }: PruneOptions
): Effect.Effect<number, InvalidInput | Stored.StoreError> =>
  typeof olderThan === "number"
    ? store.prune({ ...inMillis(selection), before: Math.floor(now() - olderThan) + 1, statuses }, now())
    : Effect.fail(invalid("olderThan", 'engine.prune needs "olderThan", a duration such as "30 days".'))

const targets = new Set(["id", "id tenant", "flow thread", "flow tenant thread", "tenant"])

export const remove = (
  { store }: Core,
  target: Stored.DeleteTarget
): Effect.Effect<number, InvalidInput | RunNotEnded | Stored.StoreError> =>
  targets.has(Object.keys(target).toSorted().join(" "))
    ? Effect.flatMap(store.delete(target), (deleted) => {
        if ("count" in deleted) return Effect.succeed(deleted.count)
        const { id, status } = deleted.unfinished
        const message = `The run "${id}" is ${status}, so nothing was deleted. Cancel it, or let it end.`
        return Effect.fail(new RunNotEnded({ runId: id, message }))
      })
    : Effect.fail(invalid("", "engine.delete needs { id }, { flow, thread } or { tenant }."))
