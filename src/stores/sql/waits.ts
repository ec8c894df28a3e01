// A wait is `open`, then perhaps `settled` (in its run's inbox), then `closed`.
import * as Effect from "effect/Effect"
import { unfinishedStatuses } from "../../engine/status.ts"
import type { FoundWait, OpenWait, WaitFilter } from "../../engine/store.ts"
import { type Columns, each, overValues, whole } from "./bulk.ts"
import type { Commit, Query, Sql } from "./database.ts"
import { ask, type Clause, conditionsOf, ifGiven, joined, oneOf, periodOf, rangesOf } from "./find.ts"
import { belongingOf, fromName, type RunColumns, toLimit, toName, toOptionalName, toWhole } from "./rows.ts"

/** The columns of a VALUES list that finds waits by run and path. */
export const waitKey: Columns = [whole, ({ indexed }) => indexed("?")]

const open = overValues(
  6,
  (values, { indexed }) => `INSERT INTO waits (run, path, state, info, deadline, role) VALUES ${values}
    ON CONFLICT (run, ${indexed("path")}) DO UPDATE SET state = 'open', info = excluded.info, deadline = excluded.deadline,
      role = excluded.role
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

interface Delivered {
  readonly key: number
  readonly deliveries: number
}

const countDelivery = overValues<Delivered>(
  [whole],
  (values) => `UPDATE runs SET deliveries = deliveries + 1 WHERE key IN (VALUES ${values}) RETURNING key, deliveries`
)

/** Gives the runs to whose inboxes this has returned a settlement. */
export const changeWaits: (query: Query, commits: ReadonlyArray<Commit>) => Sql<ReadonlyArray<Delivered>> =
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
      opened.flatMap(([run, { path, info, deadline, role }]) => [
        run,
        toName(path),
        "open",
        info,
        deadline,
        toOptionalName(role)
      ])
    )
    yield* close(
      query,
      commits.flatMap(({ lease, batch }) =>
        [...new Set(batch.closed)].flatMap((path) => [lease.key, toName(path), "closed"])
      )
    )
    return yield* countDelivery(query, [...new Set(revived.map(({ run }) => run))])
  })

export const closeOpenWaits: (query: Query, runs: ReadonlyArray<number>) => Sql<ReadonlyArray<never>> = overValues(
  [whole],
  (values) => `UPDATE waits SET state = 'closed', info = NULL WHERE run IN (VALUES ${values}) AND state = 'open'`
)

const toOpenWaits = (rows: ReadonlyArray<OpenWait>): ReadonlyArray<OpenWait> =>
  rows.map(({ path, info, deadline }) => ({ path: fromName(path), info, deadline }))

export const openWaits = (query: Query, id: string): Sql<ReadonlyArray<OpenWait>> =>
  Effect.map(
    query<OpenWait>(
      `SELECT path, info, deadline FROM waits
       WHERE run = (SELECT key FROM runs WHERE id = ?) AND state = 'open' ORDER BY position`,
      [toName(id)]
    ),
    toOpenWaits
  )

const selectOpen = overValues<OpenWait>(
  waitKey,
  (values, { indexed }) => `SELECT path, info, deadline FROM waits
    WHERE (run, ${indexed("path")}) IN (VALUES ${values}) AND state || '' = 'open'`
)

export const openWaitsAt = (query: Query, run: number, paths: ReadonlyArray<string>): Sql<ReadonlyArray<OpenWait>> =>
  Effect.map(
    selectOpen(
      query,
      paths.flatMap((path) => [run, toName(path)])
    ),
    toOpenWaits
  )

const isOfFewRuns = ({ run, tenant, thread, labels, parent, forkedFrom, search }: WaitFilter): boolean =>
  (run ?? tenant ?? thread ?? labels ?? parent ?? forkedFrom ?? search) !== undefined

/**
 * A FROM and WHERE for each range of the open waits that match. Where the filter is about a few runs, the empty state
 * keeps the planner from going through all open waits.
 */
const matching = (query: Query, filter: WaitFilter): Sql<ReadonlyArray<Clause>> => {
  const { run, roles, ...selection } = filter
  const mayAnswer = ifGiven(roles, (held) => joined([["(role IS NULL OR"], oneOf("role", held), [")"]], " "))
  if (!isOfFewRuns(filter)) {
    const tests = [...conditionsOf(selection), ...periodOf(selection, "created_at + 0"), ...mayAnswer]
    return Effect.succeed([
      joined([["FROM waits CROSS JOIN runs WHERE key = run AND state = 'open'"], ...tests], " AND ")
    ])
  }
  const open = query.dialect.lookUp("waits", "waits.run = key AND state IN ('open', '')")
  return Effect.map(rangesOf(query, { ...selection, id: run, status: unfinishedStatuses }), ({ from, ranges }) =>
    ranges.map((range) => joined([[`FROM ${from} ${open} WHERE true`], range, ...mayAnswer], " AND "))
  )
}

export const countWaits = (query: Query, filter: WaitFilter): Sql<number> =>
  matching(query, filter).pipe(
    Effect.flatMap((ranges) =>
      each(query, ranges, (range) => ask<{ count: number }>(query, ["SELECT count(*) AS count"], range))
    ),
    Effect.map((counts) => counts.flat().reduce((sum, { count }) => sum + count, 0))
  )

const selectFound = overValues<RunColumns & OpenWait & { readonly position: number }>(
  [whole],
  (values) => `SELECT position, id, flow, tenant, thread, labels, path, info FROM (VALUES ${values}) AS asked
    CROSS JOIN waits CROSS JOIN runs WHERE position = asked.column1 AND key = run AND state || '' = 'open'`
)

export const allWaits: (query: Query, filter: WaitFilter) => Sql<ReadonlyArray<FoundWait>> = Effect.fnUntraced(
  function* (query: Query, { limit = 50, before = Infinity, after, ...filter }: WaitFilter) {
    const place = isOfFewRuns(filter) ? "position + 0" : "position"
    const page: Clause =
      after === undefined
        ? [`AND ${place} < ? ORDER BY ${place} DESC LIMIT ?`, toWhole(Math.ceil(before)), toLimit(limit)]
        : [`AND ${place} > ? ORDER BY ${place} LIMIT ?`, toWhole(after), toLimit(limit)]
    // Positions first, so that what a wait shows is read only for those on the page.
    const found = yield* each(query, yield* matching(query, filter), (range) =>
      ask<{ position: number }>(query, ["SELECT position"], range, page)
    )
    const positions = found.flatMap((rows) => rows.map(({ position }) => position))
    positions.sort((a, b) => (after === undefined ? b - a : a - b))
    const waits = yield* selectFound(query, positions.slice(0, toLimit(limit)))
    return waits
      .toSorted((a, b) => b.position - a.position)
      .map((wait) => ({
        position: wait.position,
        runId: fromName(wait.id),
        flow: fromName(wait.flow),
        ...belongingOf(wait),
        path: fromName(wait.path),
        info: wait.info
      }))
  }
)
