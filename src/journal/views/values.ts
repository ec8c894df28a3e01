// A journal's values as the views show them: in JSON form, with no flow's schemas at hand.
import { jsonOfText } from "../../values/index.ts"
import { type Data, isRef, type ReadTrail, type Recorded, type TextRef } from "../entries.ts"
import type { Fingerprints } from "../events.ts"
import type { Journal } from "../journal.ts"
import { readOfGiven, type Source, sourceAt, splitSource } from "../path.ts"
import { isList, type Place, type Value, within } from "../place.ts"
import { fingerprintOf } from "../texts.ts"

/** Gives a long text that is kept apart from the journal, if it has been loaded. */
export type TextLookup = (ref: TextRef) => string | undefined

/** Stands for a value that is too large to show. `source` names it, for fetching it whole. */
export interface CutValue {
  readonly cut: true
  readonly bytes: number
  readonly preview: string
  readonly source: Source
}

/** What the views may show of values. */
export interface ShowOptions {
  readonly texts?: TextLookup | undefined
  /** A larger value is given as a `CutValue`. */
  readonly mostBytes?: number | undefined
}

/**
 * Makes a view with only the long texts that it asks for, by making it once to learn which those are. Past `room`
 * characters no more are loaded, and the view cuts those values.
 */
export const withTexts = async <A>(
  load: (refs: ReadonlyArray<TextRef>) => Promise<ReadonlyArray<string>>,
  view: (texts: TextLookup) => A,
  room: number = 32_000_000
): Promise<A> => {
  const wanted = new Map<string, TextRef>()
  const first = view((ref) => void wanted.set(ref.id, ref))
  const refs = [...wanted.values()].filter(({ length }) => length <= room && (room -= length) >= 0)
  if (refs.length === 0) return first
  const loaded = new Map((await load(refs)).map((text, at) => [refs[at]!.id, text]))
  return view(({ id }) => loaded.get(id))
}

const previewLength = 2000

export const cutOf = (source: Source, text: string, length: number = previewLength): CutValue => ({
  cut: true,
  bytes: Buffer.byteLength(text),
  preview: text.slice(0, length).toWellFormed(),
  source
})

const lengthOf = (value: Value | null): number => {
  if (value === null || "array" in value) return 0
  if ("parts" in value) return Object.values(value.parts).reduce((sum, part) => sum + lengthOf(part) + 1, 1)
  return typeof value.data === "string" || isRef(value.data) ? value.data.length : value.data.text.length
}

/** Reads values for one view. */
export class ShownValues {
  readonly #journal: Journal
  readonly #texts: TextLookup | undefined
  readonly #mostBytes: number
  readonly #arrays = new Map<Source, ReadonlyArray<unknown> | undefined>()

  constructor(journal: Journal, { texts, mostBytes = Infinity }: ShowOptions = {}) {
    this.#journal = journal
    this.#texts = texts
    this.#mostBytes = mostBytes
  }

  /** JSON text, in which a hole is `null`. Undefined if a part of it has not been loaded. */
  textOf(value: Value | null): string | undefined {
    if (value === null) return "null"
    if ("data" in value) return this.#textIn(value.data)
    if ("array" in value) {
      const items = this.#itemsOf(value.array)
      return items && JSON.stringify(items[value.index] ?? null)
    }
    const texts = Object.values(value.parts).map((part) => this.textOf(part))
    if (texts.includes(undefined)) return undefined
    if (isList(value.parts)) return `[${texts.join(",")}]`
    const fields = Object.keys(value.parts).map((name, at) => `${JSON.stringify(name)}:${texts[at]}`)
    return `{${fields.join(",")}}`
  }

  /** The value in JSON form, or a `CutValue`. Undefined if the journal does not hold it. */
  show(value: Value | null | undefined): unknown {
    if (!value) return undefined
    const text = this.textOf(value)
    if (text === undefined) return { ...cutOf(value.source, ""), bytes: lengthOf(value) }
    const most = this.#mostBytes
    return Buffer.byteLength(text) <= most ? jsonOfText(text) : cutOf(value.source, text, Math.min(previewLength, most))
  }

  showAll(values: Iterable<readonly [string, Value | null | undefined]>): Record<string, unknown> {
    const held = Array.from(values).filter(([, value]) => value)
    return Object.fromEntries(held.map(([name, value]) => [name, this.show(value)]))
  }

  /** Needs no long text, except for an item that no step has read. */
  fingerprintOf(value: Value | undefined): string {
    if (value === undefined) return "unknown"
    if ("data" in value && isRef(value.data)) return value.data.fingerprint
    const known = "parts" in value ? value.hash : "array" in value ? this.#hashOfItem(value.source) : undefined
    const text = known === undefined ? this.textOf(value) : undefined
    return known ?? (text === undefined ? "unknown" : fingerprintOf(this.#journal.created.salt, text))
  }

  /** The fingerprints of what a step read, by context key. */
  readsOf(place: Place): Fingerprints {
    return Object.fromEntries(
      readsAt(place).map(({ key, from, hash }) => [key, hash ?? this.fingerprintOf(this.#journal.valueAt(from))])
    )
  }

  /** The fingerprints of what a step wrote, by context key. */
  writesOf(place: Place): Fingerprints {
    return Object.fromEntries(writesAt(place).map(([key, value]) => [key, this.fingerprintOf(value)]))
  }

  #textIn(data: Data): string | undefined {
    return typeof data === "string" ? data : isRef(data) ? this.#texts?.(data) : data.text
  }

  #itemsOf(array: Value): ReadonlyArray<unknown> | undefined {
    if (this.#arrays.get(array.source) === undefined) {
      const text = this.textOf(array)
      this.#arrays.set(array.source, text === undefined ? undefined : JSON.parse(text))
    }
    return this.#arrays.get(array.source)
  }

  #hashOfItem(source: Source): string | undefined {
    const item = this.#journal.at(splitSource(source).path)
    const reads = item && within(item).flatMap(({ started }) => Object.values(started?.reads ?? {}))
    return reads?.find(({ from }) => from === source)?.hash
  }
}

/** What a step's own end wrote, by context key. */
export const writesAt = ({ end, keys }: Place): ReadonlyArray<readonly [string, Value]> =>
  Object.keys(end?.sets ?? {}).flatMap((key) => {
    const value = keys?.get(key)
    return value ? [[key, value] as const] : []
  })

export interface ReadAt {
  /** The step's own name for it. */
  readonly name: string
  readonly key: string
  readonly from: Source
  readonly hash?: string | undefined
}

const givenTo = (place: Place | undefined): ReadTrail =>
  Object.fromEntries(
    Array.from(place?.own ?? []).flatMap(([name, { source }]) =>
      readOfGiven(name) ? [[readOfGiven(name), { from: source }]] : []
    )
  )

/** What a step read. One that has not started, as it waits for a confirmation or was refused, would read the same. */
export const readsAt = (place: Place | undefined): ReadonlyArray<ReadAt> => {
  const { reads = givenTo(place) } = place?.started ?? place?.beside("confirm")?.started ?? {}
  return Object.entries(reads).map(([name, read]) => ({ name, key: name, ...read }))
}

/** The fields of an answer that said no. No key has such a source. */
export const refusalAt = (
  { path }: Place,
  answered: Recorded<"answered"> | undefined
): ReadonlyArray<readonly [string, Value]> =>
  Object.entries(answered?.refusal ?? {}).map(([name, data]) => [name, { source: sourceAt(path, `:no:${name}`), data }])

/** What each of a step's model calls sent and got. No key has such a source. */
export const transcriptsAt = ({ path, entries = [] }: Place): ReadonlyArray<Value & { readonly seq: number }> =>
  entries.flatMap((entry) =>
    entry.type === "transcript"
      ? [{ source: sourceAt(path, `:call:${entry.seq}`), data: entry.text, seq: entry.seq }]
      : []
  )

/** The value that a `CutValue` stands for, or undefined if the run has none from that source. */
export const wholeValue = (journal: Journal, source: string, texts: TextLookup): unknown => {
  const place = journal.at(splitSource(source).path)
  const others = place ? [...transcriptsAt(place), ...refusalAt(place, place.answered).map(([, value]) => value)] : []
  const value = place && (others.find((each) => each.source === source) ?? journal.valueAt(source))
  return new ShownValues(journal, { texts }).show(value)
}
