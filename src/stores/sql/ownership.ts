// A run has an `owner` exactly while it is `running`, and then it has no `wake_at`.
import * as Effect from "effect/Effect"
import type { JournalRow, Lease, StoreService } from "../../engine/store.ts"
import type { Liveness, Query } from "./database.ts"
import type { Access } from "./group-commit.ts"
import { get, journal } from "./reads.ts"
import { append, fromName, overValues, runColumns, type StoredRun, toName, toRunRow } from "./rows.ts"
import { inbox } from "./waits.ts"

type Creation = Parameters<StoreService["create"]>
type Created = Effect.Success<ReturnType<StoreService["create"]>>

const insertRuns = overValues<{ readonly key: number; readonly id: string; readonly epoch: number }>(
  9,
  (values) => `INSERT INTO runs (id, flow, version, created_at, updated_at, summary, status, owner, wake_at)
    VALUES ${values} ON CONFLICT (id) DO NOTHING RETURNING key, id, epoch`
)

/** The ways in which an owner comes by runs, and loses them by dying. */
export const ownership = (
  { read, write, writeInBulk }: Access,
  { owner, hold, isAlive, clear }: Liveness
): Pick<StoreService, "create" | "claim" | "disown" | "nudged" | "owned" | "reap"> => {
  // Every time, since an earlier registration may have been rolled back.
  const register = (query: Query) =>
    Effect.andThen(hold, query("INSERT INTO owners (id) VALUES (?) ON CONFLICT DO NOTHING", [owner]))

  const createAll = Effect.fnUntraced(function* (query: Query, creations: ReadonlyArray<Creation>) {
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
    const journals: Array<readonly [number, ReadonlyArray<JournalRow>]> = []
    const results: Array<Created> = []
    for (const [{ id }, rows, own] of creations) {
      const lease = leases.get(id)
      // Of two creations with one id, the first has made the run.
      leases.delete(id)
      if (lease !== undefined) journals.push([lease.key, rows])
      const existing = lease === undefined ? yield* get(query, id) : undefined
      results.push(existing ? { existing } : { lease: own ? lease : undefined })
    }
    yield* append(query, journals)
    return results
  })

  const claim = Effect.fnUntraced(function* (query: Query, id: string, now: number) {
    const [run] = yield* query<StoredRun & { readonly epoch: number }>(
      `UPDATE runs SET status = 'running', owner = ?, epoch = epoch + 1, wake_at = NULL, nudges = 0, refused = 0,
         updated_at = ? WHERE id = ? AND wake_at <= ? RETURNING epoch, ${runColumns}`,
      [owner, now, toName(id), now]
    )
    if (run === undefined) return undefined
    yield* register(query)
    return {
      lease: { id, key: run.key, epoch: run.epoch },
      run: toRunRow(run),
      journal: yield* journal(query, id, -1),
      inbox: yield* inbox(query, run.key)
    }
  })

  const deadOwners = (query: Query) =>
    Effect.flatMap(query<{ readonly id: string }>("SELECT id FROM owners WHERE id <> ?", [owner]), (others) =>
      Effect.filter(others, ({ id }) => Effect.map(isAlive(id), (alive) => !alive))
    )

  const freeRuns = Effect.fnUntraced(function* (query: Query, now: number) {
    for (const { id } of yield* deadOwners(query)) {
      yield* query("UPDATE runs SET status = 'pending', owner = NULL, wake_at = ?, updated_at = ? WHERE owner = ?", [
        now,
        now,
        id
      ])
      yield* query("DELETE FROM owners WHERE id = ?", [id])
      yield* clear(id)
    }
  })

  return {
    create: (...creation) => writeInBulk(createAll, creation),
    claim: (id, now) => write((query) => claim(query, id, now)),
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
