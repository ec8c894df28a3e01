import * as Effect from "effect/Effect"
import type { JournalRow, RunRow, RunStatus } from "../../engine/store.ts"
import type { Parameter, Query, Sql } from "./database.ts"

/** A database would cut a name at NUL or replace a lone surrogate, and so find another. JSON's escapes keep both. */
export const toName = (text: string): string => JSON.stringify(text).slice(1, -1)

export const fromName = (name: string): string => (name.includes("\\") ? String(JSON.parse(`"${name}"`)) : name)

/** SQL reads a negative limit as none, and refuses a fraction. */
export const toLimit = (limit: number): number => (limit > 0 ? Math.min(Math.floor(limit), Number.MAX_SAFE_INTEGER) : 0)

export const hasEnded = (status: RunStatus): boolean =>
  status === "completed" || status === "failed" || status === "cancelled"

export const runColumns = "key, id, flow, version, status, created_at, updated_at, wake_at, summary"

export interface StoredRun extends Pick<RunRow, "id" | "flow" | "version" | "status" | "summary"> {
  readonly key: number
  readonly created_at: number
  readonly updated_at: number
  readonly wake_at: number | null
}

export const toRunRow = (run: StoredRun): RunRow => ({
  id: fromName(run.id),
  flow: fromName(run.flow),
  version: run.version,
  status: run.status,
  createdAt: run.created_at,
  updatedAt: run.updated_at,
  wakeAt: run.wake_at,
  summary: run.summary
})

const marks = (count: number): string => Array.from({ length: count }, () => "?").join(", ")

/**
 * A statement over a VALUES list of any length, whose rows are given end to end, `width` parameters each.
 * It runs in chunks of a few sizes, so that a few prepared statements serve every length.
 */
export const overValues = <Row = never>(
  width: number,
  statement: (values: string) => string
): ((query: Query, parameters: ReadonlyArray<Parameter>) => Sql<ReadonlyArray<Row>>) => {
  const texts: Array<string> = []
  const textFor = (rows: number) =>
    (texts[rows] ??= statement(Array.from({ length: rows }, () => `(${marks(width)})`).join(", ")))
  return Effect.fnUntraced(function* (query: Query, parameters: ReadonlyArray<Parameter>) {
    const results: Array<Row> = []
    for (let at = 0; at < parameters.length;) {
      const left = (parameters.length - at) / width
      const rows = left >= 128 ? 128 : left >= 16 ? 16 : left > 4 ? 4 : left
      results.push(...(yield* query<Row>(textFor(rows), parameters.slice(at, at + rows * width))))
      at += rows * width
    }
    return results
  })
}

// A row that is there already came with an earlier try of the same batch.
const insertEntries = overValues(
  3,
  (values) => `INSERT INTO journal (run, seq, entry) VALUES ${values} ON CONFLICT DO NOTHING`
)

export const append = (
  query: Query,
  journals: ReadonlyArray<readonly [run: number, rows: ReadonlyArray<JournalRow>]>
): Sql<unknown> => {
  const parameters: Array<Parameter> = []
  for (const [run, rows] of journals) for (const { seq, entry } of rows) parameters.push(run, seq, entry)
  return insertEntries(query, parameters)
}
