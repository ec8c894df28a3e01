import * as Effect from "effect/Effect"
import type { Batch, JournalRow, Lease, Release, RunStatus } from "../../engine/store.ts"
import type { Parameter, Query, Sql } from "./database.ts"
import type { Bulk } from "./group-commit.ts"
import { append, hasEnded, overValues } from "./rows.ts"
import { changeWaits, closeOpenWaits } from "./waits.ts"

export interface Commit {
  readonly lease: Lease
  readonly batch: Batch
}

interface Held {
  readonly key: number
  readonly nudges: number
}

const touch = overValues<Held>(
  4,
  (values) => `UPDATE runs SET updated_at = lease.column1, summary = coalesce(lease.column2, summary)
    FROM (VALUES ${values}) AS lease
    WHERE key = lease.column3 AND epoch = lease.column4 AND owner IS NOT NULL RETURNING key, nudges`
)

/** Locks and gives the runs whose leases still hold. */
type Fence = (query: Query, commits: ReadonlyArray<Commit>) => Sql<ReadonlyArray<Held>>

// Most commits only add entries. Leaving the run's row alone spares each of them a page to write.
const fenceWith = (forUpdate: string): Fence => {
  const one = `SELECT key, nudges FROM runs WHERE key = ? AND epoch = ? AND owner IS NOT NULL ${forUpdate}`
  const many = overValues<Held>(
    2,
    (values) => `SELECT key, nudges FROM (VALUES ${values}) AS lease
      CROSS JOIN runs WHERE key = lease.column1 AND epoch = lease.column2 AND owner IS NOT NULL ${forUpdate}`
  )
  return (query, commits) => {
    const [plain, changing]: [Array<Parameter>, Array<Parameter>] = [[], []]
    for (const { lease, batch } of commits) {
      if (batch.summary === undefined && batch.release === undefined) plain.push(lease.key, lease.epoch)
      else changing.push(batch.now, batch.summary ?? null, lease.key, lease.epoch)
    }
    if (commits.length === 1 && plain.length > 0) return query<Held>(one, plain)
    return Effect.zipWith(many(query, plain), touch(query, changing), (first, second) => [...first, ...second])
  }
}

const release = Effect.fnUntraced(function* (query: Query, run: number, asked: Release, nudges: number, now: number) {
  const ended = hasEnded(asked.status)
  const woken = asked.status === "paused" && nudges > asked.seen
  const status = woken ? "pending" : asked.status
  yield* query(
    "UPDATE runs SET owner = NULL, status = ?, wake_at = ?, refused = ?, cancelling = cancelling & ? WHERE key = ?",
    [status, ended ? null : woken ? now : asked.wakeAt, asked.refused === true ? 1 : 0, ended ? 0 : 1, run]
  )
  if (ended) yield* closeOpenWaits(query, run)
  return status
})

const commitDistinct = Effect.fnUntraced(function* (fence: Fence, query: Query, commits: ReadonlyArray<Commit>) {
  const held = new Map<number, number>()
  for (const { key, nudges } of yield* fence(query, commits)) held.set(key, nudges)

  const statuses: Array<RunStatus | "lost"> = []
  const journals: Array<readonly [number, ReadonlyArray<JournalRow>]> = []
  for (const { lease, batch } of commits) {
    const nudges = held.get(lease.key)
    if (nudges === undefined) {
      statuses.push("lost")
      continue
    }
    journals.push([lease.key, batch.rows])
    const added = batch.opened?.length || batch.closed?.length ? yield* changeWaits(query, lease.key, batch) : 0
    statuses.push(
      batch.release ? yield* release(query, lease.key, batch.release, nudges + added, batch.now) : "running"
    )
  }
  yield* append(query, journals)
  return statuses
})

/** A run's second commit is fenced only after its first, which may end the lease. */
export const committer = (forUpdate: string): Bulk<Commit, RunStatus | "lost"> => {
  const fence = fenceWith(forUpdate)
  const commit: Bulk<Commit, RunStatus | "lost"> = (query, commits) => {
    const runs = new Set<number>()
    for (const { lease } of commits) {
      if (runs.has(lease.key)) break
      runs.add(lease.key)
    }
    if (runs.size === commits.length) return commitDistinct(fence, query, commits)
    return Effect.zipWith(
      commitDistinct(fence, query, commits.slice(0, runs.size)),
      Effect.suspend(() => commit(query, commits.slice(runs.size))),
      (first, rest) => [...first, ...rest]
    )
  }
  return commit
}
