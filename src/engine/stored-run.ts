import * as Effect from "effect/Effect"
import { decodeRows } from "../journal/encoding.ts"
import type { Recorded } from "../journal/entries.ts"
import { Journal } from "../journal/journal.ts"
import type { Place } from "../journal/place.ts"
import { fromSnapshot } from "../journal/snapshot.ts"
import { Lru } from "../lru.ts"
import { NoSuchRun } from "./errors.ts"
import type { Wait } from "./run-view.ts"
import { hasEnded } from "./status.ts"
import type { Known, RunRow, StoredState, StoreError, StoreService } from "./store.ts"

/** A run's journal in memory, with the characters that it takes in the store. */
export interface Folded {
  /** The store's own number for the run, once it has one. */
  key: number
  readonly journal: Journal
  snapshotSize: number
  /** Of the entries after the snapshot. */
  tailSize: number
  /** Of the long values that may still hang on its places. */
  valueSize: number
  /** Its open waits as they were last shown, if it has many. */
  shown?: Shown
}

/** Each wait stands beside its place. */
export interface Shown {
  readonly seq: number
  readonly signature: string | undefined
  readonly places: ReadonlyArray<Place>
  readonly waits: ReadonlyArray<Wait>
  /** Bytes, roughly. */
  readonly size: number
}

export interface StoredRun {
  readonly row: RunRow
  readonly journal: Journal
}

type Loaded<A> = Effect.Effect<A, NoSuchRun | StoreError>

export const noSuchRun = (runId: string): NoSuchRun =>
  new NoSuchRun({ runId, message: `There is no run ${JSON.stringify(runId)}.` })

export const requireRow = (store: StoreService, runId: string): Loaded<RunRow> =>
  Effect.filterOrFail(
    store.get(runId),
    (row) => row !== undefined,
    () => noSuchRun(runId)
  )

/** Every entry of a run. Long values are not in them. */
export const loadEntries = (store: StoreService, runId: string): Loaded<ReadonlyArray<Recorded>> =>
  Effect.flatMap(store.journal(runId, 0), (rows) =>
    rows.length === 0 ? Effect.fail(noSuchRun(runId)) : Effect.succeed(decodeRows(rows))
  )

export const knownOf = (folded: Folded | undefined): Known | undefined =>
  folded && { key: folded.key, seq: folded.journal.facts.seq }

/** Bytes, roughly. */
const capacity = 64 * 1024 * 1024

/** How long a journal that is too large for that stays after its last use. */
const oversizeStays = 60_000

/** Reads where runs stand. It keeps the journals of the latest unfinished ones, so that waking reads only what is new. */
export class Journals {
  readonly #store: StoreService
  readonly #kept = new Lru<string, Folded>(capacity)
  /** One journal may pass the capacity. Reading it anew for each answer would take seconds. */
  #oversize: { readonly id: string; readonly folded: Folded; readonly timer: NodeJS.Timeout } | undefined
  readonly #active: (id: string) => Journal | undefined

  /** `active` gives the journal of a run that this engine is running. */
  constructor(store: StoreService, active: (id: string) => Journal | undefined) {
    this.#store = store
    this.#active = active
  }

  peek(id: string): Folded | undefined {
    return this.#oversize?.id === id ? this.#oversize.folded : this.#kept.get(id)
  }

  /** Only for a journal whose entries are all in the store. */
  keep(id: string, folded: Folded): void {
    const size = 2000 + 3 * (folded.snapshotSize + folded.tailSize) + folded.valueSize + (folded.shown?.size ?? 0)
    this.#forget(id)
    if (size <= capacity) return this.#kept.set(id, folded, size)
    if (folded.valueSize > capacity) return
    clearTimeout(this.#oversize?.timer)
    this.#oversize = { id, folded, timer: setTimeout(() => this.#forget(id), oversizeStays).unref() }
  }

  #forget(id: string): void {
    this.#kept.delete(id)
    if (this.#oversize?.id !== id) return
    clearTimeout(this.#oversize.timer)
    this.#oversize = undefined
  }

  /** The journal of a run that has been claimed, which nobody else may then add to. */
  take(state: StoredState, known: Folded | undefined): Effect.Effect<Folded, StoreError> {
    this.#forget(state.run.id)
    return this.#fold(state, known)
  }

  load(id: string): Loaded<StoredRun> {
    return Effect.suspend(() => {
      const [active, known] = [this.#active(id), this.peek(id)]
      if (active !== undefined) return Effect.map(requireRow(this.#store, id), (row) => ({ row, journal: active }))
      return Effect.flatMap(this.#store.state(id, knownOf(known)), (state): Loaded<StoredRun> => {
        if (state === undefined) return Effect.fail(noSuchRun(id))
        if (known !== undefined && known !== this.peek(id)) return this.load(id)
        return Effect.map(this.#fold(state, known), (folded) => {
          if (hasEnded(state.run)) this.#forget(id)
          else this.keep(id, folded)
          return { row: state.run, journal: folded.journal }
        })
      })
    })
  }

  #fold({ run, snapshot, journal: rows }: StoredState, known: Folded | undefined): Effect.Effect<Folded, StoreError> {
    const journal = snapshot === undefined ? new Journal() : fromSnapshot(snapshot.state)
    if (journal === undefined)
      return Effect.flatMap(this.#store.journal(run.id, 0), (all) => this.#fold({ run, journal: all }, undefined))
    const folded =
      snapshot === undefined && known?.key === run.key
        ? known
        : { key: run.key, journal, snapshotSize: snapshot?.state.length ?? 0, tailSize: 0, valueSize: 0 }
    for (const row of rows) {
      const { seq } = folded.journal.facts
      if (row.seq > seq) folded.tailSize += row.entry.length
      for (const entry of decodeRows([row], seq)) folded.journal.apply(entry)
    }
    return Effect.succeed(folded)
  }
}
