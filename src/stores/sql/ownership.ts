// A run has an `owner` exactly while it is `running`, and then it has no `wake_at`.
import * as Effect from "effect/Effect"
import type { Claim, JournalRow, Lease, StoreService } from "../../engine/store.ts"
import { type Bulk, distinctBy, each, overValues, time } from "./bulk.ts"
import type { Liveness, Query } from "./database.ts"
import type { Access } from "./group-commit.ts"
import { inboxes } from "./nudges.ts"
import { get, journals } from "./reads.ts"
import { append, fromName, runColumns, type StoredRun, toName, toRunRow } from "./rows.ts"

type Creation = Parameters<StoreService["create"]>
type Created = Effect.Success<ReturnType<StoreService["create"]>>

const insertRuns = overValues<{ readonly key: number; readonly id: string; readonly epoch: number }>(
  9,
  (values) => `INSERT INTO runs (id, flow, version, created_at, updated_at, summary, status, owner, wake_at)
    VALUES ${values} ON CONFLICT (id) DO NOTHING RETURNING key, id, epoch`
)

// The zero keeps the planner from going through all due runs by their index.
const takeRuns = overValues<StoredRun & { readonly epoch: number }>(
  ["?", time, "?"],
  (values) => `UPDATE runs SET status = 'running', owner = asked.column3, epoch = epoch + 1, wake_at = NULL, nudges = 0,
      refused = 0, updated_at = asked.column2
    FROM (VALUES ${values}) AS asked WHERE id = asked.column1 AND wake_at + 0 <= asked.column2
    RETURNING epoch, ${runColumns}`
)

/** The ways in which an owner comes by runs, and loses them by dying. */
export const ownership = (
  { read, write, writeInBulk }: Access,
  { owner, hold, isAlive, clear }: Liveness
): Pick<StoreService, "create" | "claim" | "disown" | "nudged" | "owned" | "reap"> => {
  // Every time, since an earlier registration may have been rolled back. It locks the owner's row, so that whoever
  // has just found this owner dead either frees the runs of this transaction too, or leaves the row.
  const register = (query: Query) =>
    Effect.andThen(
      hold,
      query("INSERT INTO owners (id) VALUES (?) ON CONFLICT (id) DO UPDATE SET id = excluded.id WHERE false", [owner])
    )

  const createAll: Bulk<Creation, Created> = Effect.fnUntraced(function* (
    query: Query,
    creations: ReadonlyArray<Creation>
  ) {
    if (creations.some(([, , own]) => own)) yield* register(query)
    const inserted = yield* insertRuns(
      query,
      creations.flatMap(([{ id, flow, version, createdAt, summary }, , own]) => [
        toName(id),
        toName(flow),
        version,
        createdAt,
        createdAt,
        summary,
        own ? "running" : "pending",
        own ? owner : null,
        own ? null : createdAt
      ])
    )
    const leases = new Map(inserted.map(({ key, id, epoch }) => [fromName(id), { id: fromName(id), key, epoch }]))
    const written: Array<readonly [number, ReadonlyArray<JournalRow>]> = []
    const results: Array<Created> = []
    const refused: Array<readonly [at: number, Creation]> = []
    for (const [at, creation] of creations.entries()) {
      const [{ id }, rows, own] = creation
      const lease = leases.get(id)
      // Of two creations with one id, the first has made the run.
      leases.delete(id)
      if (lease === undefined) refused.push([at, creation])
      else written.push([lease.key, rows])
      results.push({ lease: own ? lease : undefined })
    }
    yield* append(query, written)
    const found = yield* each(query, refused, ([, [{ id }]]) => get(query, id))
    for (const [index, [at, creation]] of refused.entries()) {
      const existing = found[index]
      // The run that was in the way may have been pruned since.
      results.splice(at, 1, ...(existing ? [{ existing }] : yield* createAll(query, [creation])))
    }
    return results
  })

  const claimAll: Bulk<Parameters<StoreService["claim"]>, Claim | undefined> = distinctBy(
    ([id]) => id,
    Effect.fnUntraced(function* (query, claims) {
      // In one order, so that owners who want the same runs do not deadlock.
      const taken = yield* takeRuns(
        query,
        claims.toSorted(([a], [b]) => (a < b ? -1 : 1)).flatMap(([id, now]) => [toName(id), now, owner])
      )
      if (taken.length > 0) yield* register(query)
      const keys = taken.map(({ key }) => key)
      const [journalOf, inboxOf] = [yield* journals(query, keys), yield* inboxes(query, keys)]
      const runs = new Map(taken.map((run) => [fromName(run.id), run]))
      return claims.map(([id]) => {
        const run = runs.get(id)
        if (run === undefined) return undefined
        const { key, epoch } = run
        return { lease: { id, key, epoch }, run: toRunRow(run), journal: journalOf(key), inbox: inboxOf(key) }
      })
    })
  )

  const deadOwners = Effect.fnUntraced(function* (query: Query) {
    const others = yield* query<{ readonly id: string }>("SELECT id FROM owners WHERE id <> ? ORDER BY id", [owner])
    const alive = yield* each(query, others, ({ id }) => isAlive(id, query))
    return others.filter((_, at) => alive[at] === false)
  })

  const freeRuns = Effect.fnUntraced(function* (query: Query, now: number) {
    for (const { id } of yield* deadOwners(query)) {
      // First, since this waits for any transaction in which the owner is still taking runs.
      yield* query("DELETE FROM owners WHERE id = ?", [id])
      yield* query("UPDATE runs SET status = 'pending', owner = NULL, wake_at = ?, updated_at = ? WHERE owner = ?", [
        now,
        now,
        id
      ])
      yield* clear(id)
    }
  })

  return {
    create: (...creation) => writeInBulk(createAll, creation),
    claim: (...claiming) => writeInBulk(claimAll, claiming),
    disown: (id, now) =>
      Effect.asVoid(
        write((query) =>
          query(
            "UPDATE runs SET status = 'pending', owner = NULL, wake_at = ?, updated_at = ? WHERE id = ? AND owner = ?",
            [now, now, toName(id), owner]
          )
        )
      ),
    nudged: Effect.map(
      read((query) =>
        query<{ id: string; nudges: number }>("SELECT id, nudges FROM runs WHERE owner = ? AND nudges > 0", [owner])
      ),
      (runs) => runs.map(({ id, nudges }) => ({ id: fromName(id), nudges }))
    ),
    owned: read((query) => query<Pick<Lease, "key" | "epoch">>("SELECT key, epoch FROM runs WHERE owner = ?", [owner])),
    // Looking first keeps a poll from taking the write lock.
    reap: (now) =>
      Effect.flatMap(read(deadOwners), (dead) =>
        dead.length === 0 ? Effect.void : write((query) => freeRuns(query, now))
      )
  }
}
