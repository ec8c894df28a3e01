// Changes to a run that has no owner.
import * as Effect from "effect/Effect"
import { hasEnded } from "../../engine/status.ts"
import type { StoreService } from "../../engine/store.ts"
import { append } from "./commit.ts"
import type { Query, Sql } from "./database.ts"
import { locked, type RunColumns, toName } from "./rows.ts"
import { lockThread, passTurn } from "./threads.ts"

type Locked = Pick<RunColumns, "key" | "status" | "tenant" | "flow" | "thread"> & { readonly refused: number }

const lockRun = (query: Query, id: string): Sql<Locked | undefined> =>
  Effect.map(
    query<Locked>(`SELECT key, status, refused, tenant, flow, thread FROM runs WHERE id = ? ${locked(query.dialect)}`, [
      toName(id)
    ]),
    ([run]) => run
  )

export const makeDue = "UPDATE runs SET status = 'pending', refused = 0, wake_at = ?, updated_at = ?"

export const reopen = (
  query: Query,
  ...[id, now, summary, unlessOvertaken = false]: Parameters<StoreService["reopen"]>
): Sql<boolean> =>
  Effect.gen(function* () {
    const run = yield* lockRun(query, id)
    if (run === undefined || (run.status !== "failed" && run.refused === 0)) return true
    const update = (wakeAt: number | null, queued: number) =>
      query(`${makeDue}, summary = coalesce(?, summary), queued = queued | ? WHERE key = ?`, [
        wakeAt,
        now,
        summary ?? null,
        queued,
        run.key
      ])
    // A refused run has kept its turn.
    if (run.thread === null || run.status !== "failed") return yield* Effect.as(update(now, 0), true)
    const thread = [run.tenant, run.flow, run.thread] as const
    const { turn, busy } = yield* lockThread(query, thread)
    if (unlessOvertaken && turn !== null && turn !== toName(id)) return false
    yield* update(null, 1)
    if (busy === 0) yield* passTurn(query, thread, now)
    return true
  })

export const amend = (
  query: Query,
  ...[id, { afterSeq, rows, version, summary }, now]: Parameters<StoreService["amend"]>
): Sql<boolean> =>
  Effect.gen(function* () {
    const run = yield* lockRun(query, id)
    if (run === undefined || run.status === "running" || hasEnded(run)) return false
    const [last] = yield* query<{ seq: number }>("SELECT max(seq) AS seq FROM journal WHERE run = ?", [run.key])
    if (last?.seq !== afterSeq) return false
    yield* append(query, [[run.key, rows]])
    yield* query("UPDATE runs SET version = ?, summary = ?, updated_at = ? WHERE key = ?", [
      version,
      summary,
      now,
      run.key
    ])
    if (run.refused === 1) yield* query(`${makeDue} WHERE key = ?`, [now, now, run.key])
    return true
  })
