// What anyone may tell a run, and how its owner hears of it.
import * as Effect from "effect/Effect"
import { hasEnded, type RunStatus } from "../../engine/status.ts"
import type { Inbox, Settled, StoreService } from "../../engine/store.ts"
import { type Bulk, distinctBy, overValues, time, whole } from "./bulk.ts"
import type { Parameter, Query, Sql } from "./database.ts"
import { fromName, toName } from "./rows.ts"
import { waitKey } from "./waits.ts"

// One statement, so that the count of nudges and the settlements are of the same moment.
const selectInboxes = overValues<{
  key: number
  nudges: number
  cancelling: number
  path: string | null
  settlement: string
}>(
  [whole],
  (values) => `SELECT key, nudges, cancelling, path, settlement FROM runs
    LEFT JOIN waits ON run = key AND state = 'settled' WHERE key IN (VALUES ${values})`
)

/** Gives a way to look up the inbox of each of these runs. */
export const inboxes = (query: Query, runs: ReadonlyArray<number>): Sql<(run: number) => Inbox> =>
  Effect.map(selectInboxes(query, runs), (found) => {
    const byRun = Map.groupBy(found, ({ key }) => key)
    return (run) => {
      const rows = byRun.get(run) ?? []
      return {
        nudges: rows[0]?.nudges ?? 0,
        cancelled: rows[0]?.cancelling === 1,
        settlements: new Map(
          rows.flatMap(({ path, settlement }) => (path === null ? [] : [[fromName(path), settlement]]))
        )
      }
    }
  })

const nudge = overValues(
  ["?", whole, whole, time],
  (values) => `UPDATE runs SET nudges = nudges + told.column2, cancelling = cancelling | told.column3,
      updated_at = told.column4, status = CASE status WHEN 'paused' THEN 'pending' ELSE status END,
      wake_at = CASE WHEN status = 'running' OR wake_at <= told.column4 THEN wake_at ELSE told.column4 END
    FROM (VALUES ${values}) AS told WHERE id = told.column1 AND status || '' IN ('pending', 'running', 'paused')`
)

export const cancel: Bulk<Parameters<StoreService["cancel"]>, void> = distinctBy(
  ([id]) => id,
  (query, requests) =>
    Effect.as(
      nudge(
        query,
        requests.flatMap(([id, now]) => [toName(id), 1, 1, now])
      ),
      requests.map(() => undefined)
    )
)

interface StoredWait {
  readonly run: number
  readonly path: string
  readonly state: string
  readonly deadline: number | null
  readonly settlement: string | null
}

const lockRuns = overValues<{ key: number; id: string; status: RunStatus }>(
  1,
  (values, { forUpdate }) => `SELECT key, id, status FROM (VALUES ${values}) AS asked
    CROSS JOIN runs WHERE id = asked.column1 ${forUpdate}`
)

const selectWaits = overValues<StoredWait>(
  waitKey,
  (values, { indexed }) => `SELECT run, path, state, deadline, settlement FROM (VALUES ${values}) AS asked
    CROSS JOIN waits WHERE run = asked.column1 AND ${indexed("path")} = asked.column2`
)

const storeSettlements = overValues(
  4,
  (values, { indexed }) => `INSERT INTO waits (run, path, state, settlement) VALUES ${values}
    ON CONFLICT (run, ${indexed("path")}) DO UPDATE SET state = 'settled', settlement = excluded.settlement, info = NULL`
)

type Settling = Parameters<StoreService["settle"]>

const verdict = (status: RunStatus, wait: StoredWait | undefined, [, , , how, now]: Settling): Settled => {
  if (typeof wait?.settlement === "string") return { outcome: "taken", settlement: wait.settlement }
  const accepts =
    wait === undefined
      ? how === "early" && !hasEnded({ status })
      : wait.state === "open" && (how === "expiry" || wait.deadline === null || now < wait.deadline)
  return { outcome: accepts ? "settled" : "not open" }
}

const settleDistinct = Effect.fnUntraced(function* (query: Query, settlings: ReadonlyArray<Settling>) {
  // Whoever changes a run's waits holds its row, so they are read only once that is locked.
  const locked = yield* lockRuns(query, [...new Set(settlings.map(([id]) => toName(id)))].toSorted())
  const runs = new Map(locked.map((run) => [fromName(run.id), run]))
  const found = yield* selectWaits(
    query,
    settlings.flatMap(([id, path]) => [runs.get(id)?.key ?? null, toName(path)])
  )
  const waits = new Map(found.map((wait) => [`${wait.run} ${wait.path}`, wait]))

  const settlements: Array<Parameter> = []
  const nudges = new Map<string, { readonly count: number; readonly now: number }>()
  const results = settlings.map((settling): Settled => {
    const [id, path, settlement, how, now] = settling
    const run = runs.get(id)
    if (run === undefined) return { outcome: "not open" }
    const result = verdict(run.status, waits.get(`${run.key} ${toName(path)}`), settling)
    if (result.outcome !== "settled") return result
    settlements.push(run.key, toName(path), "settled", settlement)
    if (how !== "expiry") nudges.set(run.id, { count: (nudges.get(run.id)?.count ?? 0) + 1, now })
    return result
  })
  yield* storeSettlements(query, settlements)
  yield* nudge(
    query,
    [...nudges].flatMap(([id, { count, now }]) => [id, count, 0, now])
  )
  return results
})

export const settle: Bulk<Settling, Settled> = distinctBy(([id, path]) => JSON.stringify([id, path]), settleDistinct)
