import * as Effect from "effect/Effect"
import type { FlowGraph } from "../graph/graph.ts"
import {
  type ByName,
  isRef,
  mapData,
  mapValues,
  type Recorded,
  refsIn,
  type Stored,
  type TextRef
} from "../journal/entries.ts"
import type { Journal } from "../journal/journal.ts"
import { type TextRow, unpackText } from "../journal/texts.ts"
import { Lru } from "../lru.ts"
import { ValueReader } from "../runtime/run-values.ts"
import { StoreError, type StoreService } from "./store.ts"

/** Characters. */
const capacity = 16 * 1024 * 1024

type Loaded<A> = Effect.Effect<A, StoreError>

/** Reads the long values that journals refer to, and remembers the latest. */
export class LongTexts {
  readonly #store: StoreService
  readonly #recent = new Lru<string, string>(capacity)
  /** The items of a map all ask for the same text at once. */
  readonly #loading = new Map<string, Promise<ReadonlyMap<string, string> | StoreError>>()

  constructor(store: StoreService) {
    this.#store = store
  }

  remember(id: string, text: string): void {
    this.#recent.set(id, text, text.length)
  }

  /** `first` is waited for before the store is asked. */
  load(refs: ReadonlyArray<TextRef>, first: Effect.Effect<void> = Effect.void): Loaded<ReadonlyArray<string>> {
    const known = refs.map(({ id }) => this.#recent.get(id))
    if (known.every((text) => text !== undefined)) return Effect.succeed(known)
    const missing = [...new Set(refs.filter((_, at) => known[at] === undefined).map(({ id }) => id))]
    return Effect.andThen(first, () => {
      const wanted = missing.filter((id) => !this.#loading.has(id))
      if (wanted.length > 0) {
        const read = Effect.runPromise(Effect.catch(this.#read(wanted), Effect.succeed))
        const forget = (): void => wanted.forEach((id) => this.#loading.delete(id))
        for (const id of wanted) this.#loading.set(id, read)
        read.then(forget, forget)
      }
      const reads = new Set(missing.map((id) => this.#loading.get(id)!))
      return Effect.flatMap(
        Effect.promise(() => Promise.all(reads)),
        (results) => {
          const texts = new Map<string, string>()
          for (const result of results) {
            if (result instanceof StoreError) return Effect.fail(result)
            result.forEach((text, id) => texts.set(id, text))
          }
          return Effect.succeed(refs.map(({ id }, at) => known[at] ?? texts.get(id)!))
        }
      )
    })
  }

  readonly #read: (ids: ReadonlyArray<string>) => Loaded<ReadonlyMap<string, string>> = Effect.fnUntraced(
    { self: this },
    function* (this: LongTexts, ids: ReadonlyArray<string>) {
      const rows = new Map<string, TextRow>()
      for (let wanted = ids; wanted.length > 0;) {
        const found = yield* this.#store.texts(wanted)
        for (const row of found) rows.set(row.id, row)
        if (!wanted.every((id) => rows.has(id)))
          return yield* new StoreError({ message: "A value is no longer in the store: its run has been deleted." })
        wanted = [...new Set(found.flatMap(({ uses }) => uses))].filter((id) => !rows.has(id))
      }
      const texts = new Map(ids.map((id) => [id, unpackText(id, rows)]))
      texts.forEach((text, id) => this.remember(id, text))
      return texts
    }
  )

  /** Takes values out of a stored run's journal. */
  readerOf(flow: FlowGraph, journal: Journal): ValueReader<StoreError> {
    return new ValueReader(flow, journal, (refs) => this.load(refs))
  }

  /** Gives the JSON text of any of these values. */
  lookUp(values: Iterable<Stored>): Loaded<(stored: Stored) => string> {
    const refs = Array.from(values).filter(isRef)
    return Effect.map(this.load(refs), (texts) => {
      const byId = new Map(refs.map(({ id }, at) => [id, texts[at]!]))
      return (stored) => (typeof stored === "string" ? stored : byId.get(stored.id)!)
    })
  }

  textsOf(values: ByName<Stored>): Loaded<ByName<string>> {
    return Effect.map(this.lookUp(Object.values(values)), (textOf) => mapValues(values, textOf))
  }

  /** The same entries, with each value's text in place of a reference to it. */
  inline(entries: ReadonlyArray<Recorded>): Loaded<ReadonlyArray<Recorded>> {
    return Effect.map(this.lookUp(refsIn(entries)), (textOf) =>
      entries.map((entry) => mapData(entry, (data) => (isRef(data) ? textOf(data) : data)))
    )
  }
}
