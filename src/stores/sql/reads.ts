import * as Effect from "effect/Effect"
import { runStatuses } from "../../engine/status.ts"
import type { FlowVersion, JournalRow, RunFilter, RunRow } from "../../engine/store.ts"
import { each, overValues, whole } from "./bulk.ts"
import type { Parameter, Query, Sql } from "./database.ts"
import { fromName, runColumns, type StoredRun, toLimit, toName, toRunRow, toWhole } from "./rows.ts"

const selectRun = (query: Query, id: string) =>
  query<StoredRun>(`SELECT ${runColumns} FROM runs WHERE id = ?`, [toName(id)])

export const get = (query: Query, id: string): Sql<RunRow | undefined> =>
  Effect.map(selectRun(query, id), ([run]) => run && toRunRow(run))

/** Merges a range of an index for each status, so that no filter sorts or skips rows. */
export const list: (query: Query, filter: RunFilter) => Sql<ReadonlyArray<RunRow>> = Effect.fnUntraced(function* (
  query: Query,
  { flow, status = runStatuses, limit = 50, before }: RunFilter
) {
  const statuses = runStatuses.filter((one) => (typeof status === "string" ? status === one : status.includes(one)))
  if (statuses.length === 0) return []
  let select = `SELECT ${runColumns} FROM runs WHERE status = ?`
  const parameters: Array<Parameter> = []
  if (flow !== undefined) {
    select += " AND flow = ?"
    parameters.push(toName(flow))
  }
  if (before !== undefined) {
    const [last] = yield* selectRun(query, before)
    if (last === undefined) return []
    select += " AND (created_at, key) < (?, ?)"
    parameters.push(last.created_at, last.key)
  }
  const newest = "ORDER BY created_at DESC, key DESC LIMIT ?"
  if (!query.dialect.mergesUnions) {
    select = `SELECT * FROM (${select} ${newest}) AS arm`
    parameters.push(toLimit(limit))
  }
  const runs = yield* query<StoredRun>(`${statuses.map(() => select).join(" UNION ALL ")} ${newest}`, [
    ...statuses.flatMap((one) => [one, ...parameters]),
    toLimit(limit)
  ])
  return runs.map(toRunRow)
})

export const journal = (query: Query, id: string, after: number): Sql<ReadonlyArray<JournalRow>> =>
  Effect.map(
    query<JournalRow>(
      "SELECT seq, entry FROM journal WHERE run = (SELECT key FROM runs WHERE id = ?) AND seq > ? ORDER BY seq",
      [toName(id), toWhole(after)]
    ),
    (rows) => rows.map(({ seq, entry }) => ({ seq, entry }))
  )

const selectJournals = overValues<JournalRow & { readonly run: number }>(
  [whole],
  (values) => `SELECT run, seq, entry FROM journal WHERE run IN (VALUES ${values}) ORDER BY run, seq`
)

/** Gives a way to look up the whole journal of each of these runs. */
export const journals = (query: Query, runs: ReadonlyArray<number>): Sql<(run: number) => ReadonlyArray<JournalRow>> =>
  Effect.map(selectJournals(query, runs), (rows) => {
    const byRun = Map.groupBy(rows, ({ run }) => run)
    return (run) => byRun.get(run)?.map(({ seq, entry }) => ({ seq, entry })) ?? []
  })

export const due = (
  query: Query,
  flows: ReadonlyArray<FlowVersion>,
  now: number,
  limit: number
): Sql<ReadonlyArray<string>> =>
  Effect.map(
    each(query, flows, ({ flow, version }) =>
      query<Pick<StoredRun, "key" | "id"> & { readonly wake_at: number }>(
        "SELECT key, id, wake_at FROM runs WHERE flow = ? AND version = ? AND wake_at <= ? ORDER BY wake_at, key LIMIT ?",
        [toName(flow), version, now, toLimit(limit)]
      )
    ),
    (found) => {
      const runs = found.flat().toSorted((a, b) => a.wake_at - b.wake_at || a.key - b.key)
      return [...new Set(runs.map(({ id }) => fromName(id)))].slice(0, toLimit(limit))
    }
  )
