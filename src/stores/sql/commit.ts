import * as Effect from "effect/Effect"
import { hasEnded, type RunStatus } from "../../engine/status.ts"
import type { Batch, JournalRow, Release, StoreService } from "../../engine/store.ts"
import { type Bulk, distinctBy, each, mostCharacters, overValues, time, together, whole } from "./bulk.ts"
import { writeChunks } from "./chunks.ts"
import type { Commit, Database, Dialect, Parameter, Query, Sql } from "./database.ts"
import type { Access } from "./group-commit.ts"
import { changesTexts, writeTexts } from "./texts.ts"
import { endTurn } from "./threads.ts"
import { changeWaits, closeOpenWaits } from "./waits.ts"

/** A run whose lease still holds. Only a commit that releases it needs its `deliveries`. */
interface Owned {
  readonly key: number
  readonly deliveries?: number
}

/** The empty string keeps the planner from going through all owned runs by their index. */
export const isOwned = "owner || '' IS NOT NULL"

const touch = overValues<Owned>(
  [time, "?", whole, whole],
  (values) => `UPDATE runs SET updated_at = lease.column1, summary = coalesce(lease.column2, summary)
    FROM (VALUES ${values}) AS lease
    WHERE key = lease.column3 AND epoch = lease.column4 AND ${isOwned} RETURNING key, deliveries`
)

const lockOne = overValues<Owned>(
  2,
  (lease, { forUpdate }) => `SELECT key, deliveries FROM runs WHERE (key, epoch) = ${lease} AND ${isOwned} ${forUpdate}`
)

const leasesHeld =
  (columns: string) =>
  (values: string, { forUpdate }: Dialect) =>
    `SELECT ${columns} FROM (VALUES ${values}) AS lease
    CROSS JOIN runs WHERE key = lease.column1 AND epoch = lease.column2 AND ${isOwned} ${forUpdate}`

const lockEach = overValues<Owned>([whole, whole], leasesHeld("key, deliveries"))
const lockAll = overValues<{ count: number }>(
  [whole, whole],
  (values, dialect) => `SELECT count(*) AS count FROM (${leasesHeld("1")(values, dialect)}) AS held`
)

/** Nearly always every lease holds, and a count says so in far less time than a row for each. */
const lock = (query: Query, commits: ReadonlyArray<Commit>): Sql<ReadonlyArray<Owned>> => {
  const leases: Array<Parameter> = []
  for (const { lease } of commits) leases.push(lease.key, lease.epoch)
  return Effect.flatMap(lockAll(query, leases), (counts): Sql<ReadonlyArray<Owned>> =>
    counts.reduce((sum, { count }) => sum + count, 0) === commits.length
      ? Effect.succeed(commits.map(({ lease }) => lease))
      : lockEach(query, leases)
  )
}

// A row that is there already came with an earlier try of the same batch.
const insertEntries = overValues(
  3,
  (values) => `INSERT INTO journal (run, seq, entry) VALUES ${values} ON CONFLICT DO NOTHING`
)

export const append = (
  query: Query,
  journals: ReadonlyArray<readonly [run: number, rows: ReadonlyArray<JournalRow>]>
): Sql<ReadonlyArray<never>> => {
  const parameters: Array<Parameter> = []
  for (const [run, rows] of journals) for (const { seq, entry } of rows) parameters.push(run, seq, entry)
  return insertEntries(query, parameters)
}

const changesRun = ({ summary, release }: Batch) => summary !== undefined || release !== undefined
const changesWaits = ({ opened, closed }: Batch) => Boolean(opened?.length || closed?.length)

/** Locks and gives the runs whose leases still hold. */
const fence = (query: Query, commits: ReadonlyArray<Commit>): Sql<ReadonlyArray<Owned>> => {
  // Most commits only add entries. Leaving the run's row alone spares each of them a page to write.
  const plain: Array<Commit> = []
  const changing: Array<Parameter> = []
  for (const commit of commits) {
    const { lease, batch } = commit
    if (changesRun(batch)) changing.push(batch.now, batch.summary ?? null, lease.key, lease.epoch)
    else plain.push(commit)
  }
  if (plain.length === 0) return touch(query, changing)
  if (commits.length === 1) return lockOne(query, [plain[0]!.lease.key, plain[0]!.lease.epoch])
  return Effect.zipWith(lock(query, plain), touch(query, changing), (first, second) => first.concat(second))
}

interface Released {
  readonly key: number
  readonly tenant: string
  readonly flow: string
  readonly thread: string | null
}

const release = overValues<Released>(
  [whole, "?", time, whole, whole],
  (values) => `UPDATE runs SET owner = NULL, status = given.column2, wake_at = given.column3, refused = given.column4,
      cancelling = cancelling & given.column5, queued = queued & given.column5
    FROM (VALUES ${values}) AS given WHERE key = given.column1 RETURNING key, tenant, flow, thread`
)

const saveSnapshots = overValues(
  3,
  (values) => `INSERT INTO snapshots (run, seq, state) VALUES ${values}
    ON CONFLICT (run) DO UPDATE SET seq = excluded.seq, state = excluded.state`
)

// The row stays, so that its id still counts and its position is not used again.
const takeMessages = overValues(
  [whole, whole],
  (values) => `UPDATE messages SET body = NULL FROM (VALUES ${values}) AS taken
    WHERE run = taken.column1 AND position = taken.column2`
)

const hasExtras = (batch: Batch) =>
  changesTexts(batch) || batch.snapshot !== undefined || batch.chunks !== undefined || Boolean(batch.taken?.length)

const writeExtras = (query: Query, commits: ReadonlyArray<Commit>): Sql<unknown> => {
  const texts = commits.map(({ lease, batch }) => [lease, batch] as const)
  const snapshots = commits.flatMap(({ lease, batch: { snapshot } }) =>
    snapshot ? [lease.key, snapshot.seq, snapshot.state] : []
  )
  const taken = commits.flatMap(({ lease, batch }) => batch.taken?.flatMap((position) => [lease.key, position]) ?? [])
  return together(query, [
    writeTexts(query, texts),
    saveSnapshots(query, snapshots),
    takeMessages(query, taken),
    writeChunks(query, commits)
  ])
}

const endTurns = (query: Query, runs: ReadonlyArray<Released>, commits: ReadonlyArray<Commit>): Sql<unknown> => {
  const byKey = new Map(commits.map((commit) => [commit.lease.key, commit]))
  // One after another, since a run that is cancelled in the queue may end with the one that has the turn.
  return Effect.forEach(runs, ({ key, tenant, flow, thread }) => {
    const commit = byKey.get(key)
    const ending = commit?.batch.release
    if (thread === null || commit === undefined || ending === undefined || !hasEnded(ending)) return Effect.void
    const carry = ending.status === "completed" ? ending.carry : undefined
    return endTurn(query, [tenant, flow, thread], commit.lease.id, carry, commit.batch.now)
  })
}

const outcomeOf = ({ status, wakeAt, seen }: Release, deliveries: number, now: number) =>
  status === "paused" && deliveries > seen
    ? { status: "pending" as const, wakeAt: now }
    : { status, wakeAt: hasEnded({ status }) ? null : wakeAt }

const commitDistinct = Effect.fnUntraced(function* (query: Query, commits: ReadonlyArray<Commit>) {
  const deliveries = new Map<number, number | undefined>()
  for (const run of yield* fence(query, commits)) deliveries.set(run.key, run.deliveries)
  const held = commits.filter(({ lease }) => deliveries.has(lease.key))

  const waiting = held.filter(({ batch }) => changesWaits(batch))
  if (waiting.length > 0) {
    for (const run of yield* changeWaits(query, waiting)) deliveries.set(run.key, run.deliveries)
  }

  const extended = held.filter(({ batch }) => hasExtras(batch))
  if (extended.length > 0) yield* writeExtras(query, extended)

  const released: Array<Parameter> = []
  const ended: Array<number> = []
  const statuses = commits.map(({ lease: { key }, batch }): RunStatus | "lost" => {
    if (!deliveries.has(key)) return "lost"
    if (batch.release === undefined) return "running"
    const { status, wakeAt } = outcomeOf(batch.release, deliveries.get(key)!, batch.now)
    released.push(key, status, wakeAt, batch.release.refused === true ? 1 : 0, hasEnded({ status }) ? 0 : 1)
    if (hasEnded({ status })) ended.push(key)
    return status
  })
  const appended = append(
    query,
    held.map(({ lease, batch }) => [lease.key, batch.rows])
  )
  if (released.length === 0) return yield* Effect.as(appended, statuses)
  const [runs = []] = yield* each(
    query,
    [release(query, released), appended, closeOpenWaits(query, ended)],
    (statement): Sql<ReadonlyArray<Released>> => statement
  )
  const threaded = runs.filter(({ thread }) => thread !== null)
  if (threaded.length > 0) yield* endTurns(query, threaded, held)
  return statuses
})

const onlyAppends = ({ batch }: Commit) =>
  batch.rows.length > 0 && !changesRun(batch) && !changesWaits(batch) && !hasExtras(batch)

const fitOneStatement = (commits: ReadonlyArray<Commit>) => {
  let characters = 0
  for (const { batch } of commits) for (const { entry } of batch.rows) characters += entry.length
  return characters < mostCharacters
}

export const committer = ({ appendFenced }: Database, { writeInBulk }: Access): StoreService["commit"] => {
  // A run's second commit is fenced only after its first, which may end the lease.
  const inBulk: Bulk<Commit, RunStatus | "lost"> = Object.assign(
    distinctBy(({ lease }: Commit) => lease.key, commitDistinct),
    {
      goesFirst: true as const,
      alone: (commits: ReadonlyArray<Commit>) => {
        if (appendFenced === undefined || !commits.every(onlyAppends) || !fitOneStatement(commits)) return undefined
        return Effect.map(appendFenced(commits), (held) => held.map((holds) => (holds ? "running" : "lost")))
      }
    }
  )
  return (lease, batch) => writeInBulk(inBulk, { lease, batch })
}
