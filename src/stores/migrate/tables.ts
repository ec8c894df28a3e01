// What a move copies. The target may hold other runs, so it gives each run and each wait a number of its own, in
// the source's order, and `new_keys` in the source's temporary schema leads from a run's old key to its new one.
import { dialect } from "../postgres/query.ts"

export interface Table {
  readonly name: "runs" | "journal" | "waits" | "marks" | "cache"
  readonly columns: ReadonlyArray<string>
  /** Gives the source's rows, with those columns. */
  readonly select: string
  readonly onConflict: string
}

/** A run whose owner has died goes over as `reap` would leave it. */
export const runsTable: Table = {
  name: "runs",
  columns: "id flow version status created_at updated_at wake_at epoch nudges cancelling refused summary".split(" "),
  select: `SELECT id, flow, version, iif(owner IS NULL, status, 'pending') AS status, created_at, updated_at,
      iif(owner IS NULL, wake_at, updated_at) AS wake_at, epoch, nudges, cancelling, refused, summary, key
    FROM runs ORDER BY key`,
  onConflict: "ON CONFLICT (id) DO NOTHING"
}

/** Marks and the cache come last, since an engine on the target would wait for the rows that they lock. */
export const otherTables: ReadonlyArray<Table> = [
  {
    name: "journal",
    columns: ["run", "seq", "entry"],
    select: "SELECT new AS run, seq, entry FROM journal CROSS JOIN new_keys ON old = journal.run",
    onConflict: ""
  },
  {
    name: "waits",
    columns: ["run", "path", "state", "deadline", "info", "settlement"],
    select: `SELECT new AS run, path, state, deadline, info, settlement
      FROM waits CROSS JOIN new_keys ON old = waits.run ORDER BY position`,
    onConflict: ""
  },
  {
    name: "cache",
    columns: ["key", "expires_at", "writes"],
    select: "SELECT key, expires_at, writes FROM cache",
    onConflict: `ON CONFLICT (${dialect.indexed("key")}) DO UPDATE SET expires_at = excluded.expires_at, writes = excluded.writes`
  },
  {
    name: "marks",
    columns: ["name", "value"],
    select: "SELECT name, value FROM marks",
    onConflict: `ON CONFLICT (${dialect.indexed("name")}) DO UPDATE SET value = greatest(marks.value, excluded.value)`
  }
]

export const tables: ReadonlyArray<Table> = [runsTable, ...otherTables]
