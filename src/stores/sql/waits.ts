// A wait is `open`, then perhaps `settled` (in its run's inbox), then `closed`.
import * as Effect from "effect/Effect"
import type { Batch, Inbox, OpenWait, RunStatus, Settled, StoreService, WaitFilter } from "../../engine/store.ts"
import type { Query, Sql } from "./database.ts"
import { fromName, hasEnded, overValues, toLimit, toName } from "./rows.ts"

const open = overValues(
  5,
  (values) => `INSERT INTO waits (run, path, state, info, deadline) VALUES ${values}
    ON CONFLICT (run, path) DO UPDATE SET state = 'open', info = excluded.info, deadline = excluded.deadline
    WHERE waits.settlement IS NULL`
)

const close = overValues(
  3,
  (values) => `INSERT INTO waits (run, path, state) VALUES ${values}
    ON CONFLICT (run, path) DO UPDATE SET state = 'closed', info = NULL`
)

const forget = overValues(2, (values) => `UPDATE waits SET settlement = NULL WHERE (run, path) IN (VALUES ${values})`)

// The empty string keeps the planner from going through all of a run's closed waits by their index.
const revive = overValues<{ path: string }>(
  2,
  (values) => `UPDATE waits SET state = 'settled'
    WHERE (run, path) IN (VALUES ${values}) AND state || '' = 'closed' AND settlement IS NOT NULL RETURNING path`
)

/** Gives the number of nudges that this has added. */
export const changeWaits = Effect.fnUntraced(function* (
  query: Query,
  run: number,
  { opened = [], closed = [] }: Batch
) {
  yield* forget(
    query,
    opened.flatMap(({ path, afresh }) => (afresh === true ? [run, toName(path)] : []))
  )
  const revived = yield* revive(
    query,
    opened.flatMap(({ path }) => [run, toName(path)])
  )
  yield* open(
    query,
    opened.flatMap(({ path, info, deadline }) => [run, toName(path), "open", info, deadline])
  )
  yield* close(
    query,
    closed.flatMap((path) => [run, toName(path), "closed"])
  )
  if (revived.length === 0) return 0
  yield* query("UPDATE runs SET nudges = nudges + 1 WHERE key = ?", [run])
  return 1
})

export const closeOpenWaits = (query: Query, run: number): Sql<unknown> =>
  query("UPDATE waits SET state = 'closed', info = NULL WHERE run = ? AND state = 'open'", [run])

export const openWaits = (query: Query, id: string): Sql<ReadonlyArray<OpenWait>> =>
  Effect.map(
    query<OpenWait>(
      `SELECT path, info, deadline FROM waits
       WHERE run = (SELECT key FROM runs WHERE id = ?) AND state = 'open' ORDER BY position`,
      [toName(id)]
    ),
    (waits) => waits.map(({ path, info, deadline }) => ({ path: fromName(path), info, deadline }))
  )

/** One statement, so that the count of nudges and the settlements are of the same moment. */
export const inbox = (query: Query, run: number): Sql<Inbox> =>
  Effect.map(
    query<{ nudges: number; cancelling: number; path: string | null; settlement: string }>(
      `SELECT nudges, cancelling, path, settlement FROM runs
       LEFT JOIN waits ON run = key AND state = 'settled' WHERE key = ?`,
      [run]
    ),
    (rows) => ({
      nudges: rows[0]?.nudges ?? 0,
      cancelled: rows[0]?.cancelling === 1,
      settlements: new Map(
        rows.flatMap(({ path, settlement }) => (path === null ? [] : [[fromName(path), settlement]]))
      )
    })
  )

const nudge = (query: Query, id: string, cancelling: 0 | 1, now: number) =>
  query(
    `UPDATE runs SET nudges = nudges + 1, cancelling = cancelling | ?, updated_at = ?,
       status = CASE status WHEN 'paused' THEN 'pending' ELSE status END,
       wake_at = CASE WHEN status = 'running' OR wake_at <= ? THEN wake_at ELSE ? END
     WHERE id = ? AND status IN ('pending', 'running', 'paused')`,
    [cancelling, now, now, now, toName(id)]
  )

export const cancel = (query: Query, id: string, now: number): Sql<void> => Effect.asVoid(nudge(query, id, 1, now))

export const settle = (
  query: Query,
  forUpdate: string,
  ...[id, path, settlement, how, now]: Parameters<StoreService["settle"]>
): Sql<Settled> =>
  Effect.gen(function* () {
    const [run] = yield* query<{ key: number; status: RunStatus }>(
      `SELECT key, status FROM runs WHERE id = ? ${forUpdate}`,
      [toName(id)]
    )
    if (run === undefined) return { outcome: "not open" }
    const [wait] = yield* query<{ state: string; deadline: number | null; settlement: string | null }>(
      "SELECT state, deadline, settlement FROM waits WHERE run = ? AND path = ?",
      [run.key, toName(path)]
    )
    if (typeof wait?.settlement === "string") return { outcome: "taken", settlement: wait.settlement }
    const accepts =
      wait === undefined
        ? how === "early" && !hasEnded(run.status)
        : wait.state === "open" && (how === "expiry" || wait.deadline === null || now < wait.deadline)
    if (!accepts) return { outcome: "not open" }
    yield* query(
      `INSERT INTO waits (run, path, state, settlement) VALUES (?, ?, 'settled', ?)
       ON CONFLICT (run, path) DO UPDATE SET state = 'settled', settlement = excluded.settlement, info = NULL`,
      [run.key, toName(path), settlement]
    )
    if (how !== "expiry") yield* nudge(query, id, 0, now)
    return { outcome: "settled" }
  })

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
          [before, ...(flows ?? []).map(toName), toLimit(limit)]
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
