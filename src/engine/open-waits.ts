// An open wait, as the store keeps it and as callers see it.
import * as Effect from "effect/Effect"
import type { ByName, TextRef } from "../journal/entries.ts"
import { describeError } from "../journal/failure.ts"
import type { Place } from "../journal/place.ts"
import type { Asked } from "../runtime/host.ts"
import type { ValueWriter } from "../runtime/value-writer.ts"
import { jsonOfText } from "../values/index.ts"
import type { Core } from "./core.ts"
import type { LongTexts } from "./long-texts.ts"
import type { Wait } from "./run-view.ts"
import { hasEnded } from "./status.ts"
import type { OpenWait, RunRow, StoreError } from "./store.ts"
import type { Shown } from "./stored-run.ts"

/** A long value is stored once, however many waits show it. Its place in `reads` holds null. */
type Info = Omit<Wait, "path"> & { readonly long?: ByName<TextRef> }

export const toOpenWait = (path: string, { reads, failure, ...asked }: Asked, values: ValueWriter): OpenWait => {
  const kept = Object.entries(values.keepAll(reads))
  const long = kept.filter(([, stored]) => typeof stored !== "string")
  const info = {
    ...asked,
    reads: Object.fromEntries(
      kept.map(([name, stored]) => [name, typeof stored === "string" ? jsonOfText(stored) : null])
    ),
    long: long.length === 0 ? undefined : Object.fromEntries(long),
    error: failure && describeError(failure.error, failure.path)
  }
  return { path, role: asked.role, deadline: asked.deadline ?? null, info: JSON.stringify(info) }
}

type StoredWait = Pick<OpenWait, "path" | "info">

const infoOf = ({ info }: StoredWait): Info => JSON.parse(info)

const refsOf = (infos: ReadonlyArray<Info>): ReadonlyArray<TextRef> =>
  infos.flatMap(({ long = {} }) => Object.values(long))

/** In the order given. Waits that show the same long value share one copy of it. */
export const showWaits = (
  texts: LongTexts,
  waits: ReadonlyArray<StoredWait>,
  infos: ReadonlyArray<Info> = waits.map(infoOf)
): Effect.Effect<ReadonlyArray<Wait>, StoreError> => {
  return Effect.map(texts.lookUp(refsOf(infos)), (textOf) => {
    const parsed = new Map<string, unknown>()
    const valueOf = (ref: TextRef): unknown => {
      if (!parsed.has(ref.id)) parsed.set(ref.id, jsonOfText(textOf(ref)))
      return parsed.get(ref.id)
    }
    return infos.map(({ long = {}, ...info }, at) => {
      const reads = {
        ...info.reads,
        ...Object.fromEntries(Object.entries(long).map(([name, ref]) => [name, valueOf(ref)]))
      }
      return { path: waits[at]!.path, ...info, reads }
    })
  })
}

const manyWaits = 100

const freeze = <A>(value: A): A => {
  if (typeof value === "object" && value !== null && !Object.isFrozen(value))
    Object.values(Object.freeze(value)).forEach(freeze)
  return value
}

const sizeOf = (waits: ReadonlyArray<StoredWait>, long: ReadonlyArray<TextRef>): number => {
  const lengths = [
    ...waits.map(({ info }) => 2 * info.length),
    ...new Map(long.map(({ id, length }) => [id, length])).values()
  ]
  return lengths.reduce((sum, length) => sum + length, 0)
}

/** Those that have stayed open since, which are the first of `places`. It compares places, and looks into none. */
const stillShown = (shown: Shown, places: ReadonlyArray<Place>): Array<Wait> => {
  const count = places.findLastIndex(({ waiting }) => waiting!.seq <= shown.seq) + 1
  const kept: Array<Wait> = []
  for (let at = 0; at < shown.places.length && kept.length < count; at++)
    if (shown.places[at] === places[kept.length]) kept.push(shown.waits[at]!)
  return kept
}

/** A run's open waits. Of a paused run with many, only the new ones are read, so that an answer does not read them all again. */
export const waitsOf = Effect.fnUntraced(function* (
  { store, texts, journals }: Core,
  row: RunRow
): Effect.fn.Return<ReadonlyArray<Wait>, StoreError> {
  if (hasEnded(row)) return []
  const read = Effect.flatMap(store.waits(row.id), (waits) => showWaits(texts, waits))
  if (row.status !== "paused" || (journals.peek(row.id)?.journal.waits.size ?? 0) < manyWaits) return yield* read
  const stored = yield* Effect.catchTag(journals.load(row.id), "NoSuchRun", () => Effect.undefined)
  if (stored?.row.status !== "paused") return yield* read
  // A paused run can have answers that it has not taken: it was refused, or a failure has cut their steps short.
  const { settlements } = yield* store.inbox({ id: row.id, key: row.key, epoch: 0 }, Number.MAX_SAFE_INTEGER)
  const { journal } = stored
  if (settlements.keys().some((wait) => journal.askingAt(wait) !== undefined)) return yield* read
  const folded = journals.peek(row.id)
  if (folded?.journal !== journal) return yield* read
  const [{ shown }, { seq, signature }, places] = [folded, journal.facts, [...journal.waits]]
  const kept = shown !== undefined && shown.signature === signature ? stillShown(shown, places) : []
  const paths = places.slice(kept.length).map(({ waiting }) => waiting!.wait)
  const rows = yield* kept.length === 0 ? store.waits(row.id) : store.waitsAt(row.key, paths)
  const infos = rows.map(infoOf)
  const byPath = new Map((yield* showWaits(texts, rows, infos)).map((wait) => [wait.path, wait]))
  // The run has been answered meanwhile.
  if (!paths.every((path) => byPath.has(path))) return yield* read
  const waits = kept.concat(paths.map((path) => freeze(byPath.get(path)!)))
  const size = sizeOf(rows, refsOf(infos)) + (kept.length && (shown!.size * kept.length) / shown!.waits.length)
  if (journals.peek(row.id) === folded)
    journals.keep(row.id, Object.assign(folded, { shown: { seq, signature, places, waits, size } }))
  return waits.slice()
})
