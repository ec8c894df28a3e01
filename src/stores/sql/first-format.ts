// Rewrites the journals of store format 1, inside the transaction that migrates the store.
import * as Effect from "effect/Effect"
import { decodeRows, encodeRow } from "../../journal/encoding.ts"
import type { Recorded } from "../../journal/entries.ts"
import { FirstFormat } from "../../journal/first-format.ts"
import { Journal } from "../../journal/journal.ts"
import { splitLast } from "../../journal/path.ts"
import { owedIn } from "../../journal/place.ts"
import { longestInline } from "../../journal/texts.ts"
import { idempotencyKeyOf } from "../../runtime/run-state.ts"
import { append } from "./commit.ts"
import type { Query, Sql } from "./database.ts"
import { fromName, toName } from "./rows.ts"
import { accept, offerOf } from "./shares.ts"
import { writeTexts } from "./texts.ts"

interface Run {
  readonly key: number
  readonly id: string
  readonly status: string
}

/** Any other run reads the same in both formats. */
const marks = ['"kind":"map"', '"kind":"parallel"', '"kind":"program"', '"type":"forked"', '"type":"rollback"']
const changing = `SELECT key, id, status FROM runs WHERE key IN (SELECT run FROM journal
  WHERE length(entry) > ${longestInline} OR ${marks.map((mark) => `entry LIKE '%${mark}%'`).join(" OR ")}) ORDER BY key`

/** Characters. An entry can be many megabytes long, so pages go by size. */
const pageSize = 4 * 1024 * 1024

const eachPage = Effect.fnUntraced(function* (
  query: Query,
  run: number,
  use: (entries: ReadonlyArray<Recorded>) => Sql<unknown>
) {
  const sizes = yield* query<{ seq: number; size: number }>(
    "SELECT seq, length(entry) AS size FROM journal WHERE run = ? AND seq > 0 ORDER BY seq",
    [run]
  )
  let [after, size] = [0, 0]
  for (const [at, row] of sizes.entries()) {
    size += row.size
    if (size < pageSize && at < sizes.length - 1) continue
    const page = "SELECT seq, entry FROM journal WHERE run = ? AND seq > ? AND seq <= ? ORDER BY seq"
    yield* use(decodeRows(yield* query(page, [run, after, row.seq])))
    ;[after, size] = [row.seq, 0]
  }
})

/** What a run has done to its undoable steps, and which of them it took over as a fork. */
const undoingsOf = Effect.fnUntraced(function* (query: Query, run: number) {
  const [journal, undone] = [new Journal(), new Set<string>()]
  const origins = new Map<string, string | undefined>()
  let inherited: ReadonlyArray<string> = []
  yield* eachPage(query, run, (entries) =>
    Effect.sync(() => {
      for (const entry of entries) {
        if (entry.type === "forked") inherited = owedIn(journal.root).flatMap(({ path, end }) => (end ? [path] : []))
        if (entry.type === "started" && entry.undoable) origins.set(entry.path, entry.origin)
        if (entry.type === "started" && entry.kind === "undo") undone.add(splitLast(entry.path)[0])
        journal.apply(entry)
      }
    })
  )
  const holds = (path: string): boolean =>
    journal.facts.rollback === undefined && origins.has(path) && !undone.has(path)
  return { journal, inherited, holds, originOf: (path: string): string => origins.get(path) ?? journal.nonce }
})

/**
 * A fork never undid what it inherited. It now shares each such step that both it and its source still hold, and leaves
 * the others as they are. Gives the nonce of the run that began each step, or null for one that it is not to undo.
 */
const share = Effect.fnUntraced(function* (query: Query, run: Run) {
  const origins = new Map<string, string | null>()
  const forked = yield* query(`SELECT 1 FROM journal WHERE run = ? AND entry LIKE '%"type":"forked"%' LIMIT 1`, [
    run.key
  ])
  const fork = forked.length === 0 ? undefined : yield* undoingsOf(query, run.key)
  const from = fork?.journal.facts.forked?.from
  if (fork === undefined || from === undefined) return origins
  // The id may have gone to a later run since.
  const [row] = yield* query<Run>("SELECT key, status FROM runs WHERE id = ? AND key < ?", [toName(from), run.key])
  const source = row && ![row.status, run.status].includes("cancelled") ? yield* undoingsOf(query, row.key) : undefined
  for (const path of fork.inherited)
    origins.set(path, fork.holds(path) && source?.holds(path) ? source.originOf(path) : null)
  const steps = Array.from(origins).flatMap(([path, origin]) =>
    origin === null ? [] : [idempotencyKeyOf(origin, path)]
  )
  const offer = steps.length === 0 ? undefined : yield* offerOf(query, { source: from, steps })
  if (offer !== undefined) yield* accept(query, offer, run.key)
  return origins
})

const rewrite = Effect.fnUntraced(function* (query: Query, run: Run) {
  const [id, origins] = [fromName(run.id), yield* share(query, run)]
  const format = new FirstFormat(id)
  const withOrigin = (entry: Recorded): Recorded => {
    if (entry.type !== "started" || !origins.has(entry.path)) return entry
    const [origin, { undoable: _undoable, ...plain }] = [origins.get(entry.path), entry]
    return origin ? { ...entry, origin } : plain
  }
  let rolledBack = false
  // New rows are numbered below zero until the old ones have gone.
  yield* eachPage(query, run.key, (entries) => {
    const row = encodeRow(
      entries.flatMap((entry) => {
        rolledBack ||= entry.type === "rollback" && format.journal.root.owes > 0
        return format.convert(withOrigin(entry))
      })
    )
    const written = append(query, [[run.key, [{ ...row, seq: -row.seq }]]])
    return Effect.andThen(written, writeTexts(query, [[{ id, key: run.key }, { texts: format.texts.splice(0) }]]))
  })
  yield* query("DELETE FROM journal WHERE run = ? AND seq > 0", [run.key])
  yield* query("UPDATE journal SET seq = -seq WHERE run = ?", [run.key])
  if (!rolledBack) return
  const [{ summary } = { summary: "{}" }] = yield* query<{ summary: string }>(
    "SELECT summary FROM runs WHERE key = ?",
    [run.key]
  )
  yield* query("UPDATE runs SET summary = ? WHERE key = ?", [
    JSON.stringify({ ...JSON.parse(summary), rolledBack }),
    run.key
  ])
})

export const rewriteJournals = (query: Query): Sql<void> =>
  Effect.flatMap(query<Run>(changing), (runs) => Effect.forEach(runs, (run) => rewrite(query, run), { discard: true }))
