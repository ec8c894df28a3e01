import * as Effect from "effect/Effect"
import type { StoreError, StoreService } from "../../engine/store.ts"
import type { Query } from "./database.ts"
import type { Access } from "./group-commit.ts"
import { toName } from "./rows.ts"

// Bounds on one transaction, so that live runs commit in between. A run is always deleted whole.
const mostRuns = 200
const mostRows = 5000

type Filter = Parameters<StoreService["prune"]>[0]

export const pruneRuns = ({ write }: Access, { before, statuses, flow }: Filter): Effect.Effect<number, StoreError> => {
  const condition = `status = ? AND updated_at < ? ${flow === undefined ? "" : "AND flow = ?"}`

  const deleteSome = Effect.fnUntraced(function* (query: Query, status: string, from: number) {
    const matches = [status, before, ...(flow === undefined ? [] : [toName(flow)])]
    const candidates = yield* query<{ key: number; created_at: number; size: number | null }>(
      `SELECT key, created_at, (SELECT max(seq) FROM journal WHERE run = key) AS size FROM runs
       WHERE ${condition} AND created_at >= ? ORDER BY created_at LIMIT ${mostRuns}`,
      [...matches, from]
    )
    let [count, rows, reached] = [0, 0, from]
    for (const { key, created_at, size } of candidates) {
      if (rows >= mostRows) break
      const gone = yield* query(`DELETE FROM runs WHERE key = ? AND ${condition} RETURNING key`, [key, ...matches])
      count += gone.length
      rows += size ?? 0
      reached = created_at
    }
    return { count, reached, done: candidates.length === 0 }
  })

  return Effect.gen(function* () {
    let total = 0
    for (const status of statuses) {
      for (let from = Number.MIN_SAFE_INTEGER; ;) {
        const { count, reached, done } = yield* write((query) => deleteSome(query, status, from))
        if (done) break
        total += count
        from = reached
      }
    }
    return total
  })
}

export const pruneCache = ({ write }: Access, now: number): Effect.Effect<unknown, StoreError> =>
  Effect.repeat(
    write((query) =>
      query(
        `DELETE FROM cache WHERE key IN (SELECT key FROM cache WHERE expires_at <= ? LIMIT ${mostRuns}) RETURNING 1`,
        [now]
      )
    ),
    { while: (gone) => gone.length === mostRuns }
  )
