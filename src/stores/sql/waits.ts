// A wait is `open`, then perhaps `settled` (in its run's inbox), then `closed`.
import * as Effect from "effect/Effect"
import type { OpenWait, StoreService, WaitFilter } from "../../engine/store.ts"
import { type Columns, overValues, whole } from "./bulk.ts"
import type { Commit, Query, Sql } from "./database.ts"
import { fromName, toLimit, toName, toWhole } from "./rows.ts"

/** The columns of a VALUES list that finds waits by run and path. */
export const waitKey: Columns = [whole, ({ indexed }) => indexed("?")]

const open = overValues(
  5,
  (values, { indexed }) => `INSERT INTO waits (run, path, state, info, deadline) VALUES ${values}
    ON CONFLICT (run, ${indexed("path")}) DO UPDATE SET state = 'open', info = excluded.info, deadline = excluded.deadline
    WHERE waits.settlement IS NULL`
)

const close = overValues(
  3,
  (values, { indexed }) => `INSERT INTO waits (run, path, state) VALUES ${values}
    ON CONFLICT (run, ${indexed("path")}) DO UPDATE SET state = 'closed', info = NULL`
)

const forget = overValues(
  waitKey,
  (values, { indexed }) => `UPDATE waits SET settlement = NULL WHERE (run, ${indexed("path")}) IN (VALUES ${values})`
)

// The empty string keeps the planner from going through all of a run's closed waits by their index.
const revive = overValues<{ run: number }>(
  waitKey,
  (values, { indexed }) => `UPDATE waits SET state = 'settled'
    WHERE (run, ${indexed("path")}) IN (VALUES ${values}) AND state || '' = 'closed' AND settlement IS NOT NULL
    RETURNING run`
)

interface Nudged {
  readonly key: number
  readonly nudges: number
}

const addNudge = overValues<Nudged>(
  [whole],
  (values) => `UPDATE runs SET nudges = nudges + 1 WHERE key IN (VALUES ${values}) RETURNING key, nudges`
)

/** Gives the runs that this has nudged. */
export const changeWaits: (query: Query, commits: ReadonlyArray<Commit>) => Sql<ReadonlyArray<Nudged>> =
  Effect.fnUntraced(function* (query: Query, commits: ReadonlyArray<Commit>) {
    yield* forget(
      query,
      commits.flatMap(({ lease, batch: { opened = [] } }) =>
        opened.flatMap(({ path, afresh }) => (afresh === true ? [lease.key, toName(path)] : []))
      )
    )
    // PostgreSQL refuses a statement that would change one row twice.
    const opened = commits.flatMap(({ lease, batch }) =>
      Array.from(new Map(batch.opened?.map((wait) => [wait.path, wait])).values(), (wait) => [lease.key, wait] as const)
    )
    const revived = yield* revive(
      query,
      opened.flatMap(([run, { path }]) => [run, toName(path)])
    )
    yield* open(
      query,
      opened.flatMap(([run, { path, info, deadline }]) => [run, toName(path), "open", info, deadline])
    )
    yield* close(
      query,
      commits.flatMap(({ lease, batch }) =>
        [...new Set(batch.closed)].flatMap((path) => [lease.key, toName(path), "closed"])
      )
    )
    return yield* addNudge(query, [...new Set(revived.map(({ run }) => run))])
  })

export const closeOpenWaits: (query: Query, runs: ReadonlyArray<number>) => Sql<ReadonlyArray<never>> = overValues(
  [whole],
  (values) => `UPDATE waits SET state = 'closed', info = NULL WHERE run IN (VALUES ${values}) AND state = 'open'`
)

export const openWaits = (query: Query, id: string): Sql<ReadonlyArray<OpenWait>> =>
  Effect.map(
    query<OpenWait>(
      `SELECT path, info, deadline FROM waits
       WHERE run = (SELECT key FROM runs WHERE id = ?) AND state = 'open' ORDER BY position`,
      [toName(id)]
    ),
    (waits) => waits.map(({ path, info, deadline }) => ({ path: fromName(path), info, deadline }))
  )

export const allWaits = (
  query: Query,
  { flows, limit = 50, before = Number.MAX_SAFE_INTEGER }: WaitFilter
): Sql<Effect.Success<ReturnType<StoreService["allWaits"]>>> =>
  flows?.length === 0
    ? Effect.succeed([])
    : Effect.map(
        query<OpenWait & { position: number; id: string; flow: string }>(
          `SELECT position, id, flow, path, info, deadline FROM waits CROSS JOIN runs
           WHERE key = run AND state = 'open' AND position < ? ${flows ? `AND flow IN (${flows.map(() => "?").join(", ")})` : ""}
           ORDER BY position DESC LIMIT ?`,
          [toWhole(Math.ceil(before)), ...(flows ?? []).map(toName), toLimit(limit)]
        ),
        (waits) =>
          waits.map(({ position, id, flow, path, info, deadline }) => ({
            position,
            runId: fromName(id),
            flow: fromName(flow),
            path: fromName(path),
            info,
            deadline
          }))
      )
