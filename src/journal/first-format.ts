// Turns the entries of store format 1 into today's.
import * as Predicate from "effect/Predicate"
import * as Result from "effect/Result"
import { Lru } from "../lru.ts"
import {
  type ByName,
  type Data,
  type Gathered,
  isRef,
  mapData,
  mapValues,
  type Recorded,
  type Stored
} from "./entries.ts"
import { Journal } from "./journal.ts"
import { givenName, indexPath, type Source, sourceAt, splitLast, splitSource } from "./path.ts"
import { isList, type Value } from "./place.ts"
import { digestOf, fingerprintOf, longestInline, refTo, type TextRow } from "./texts.ts"

/** An agent's call of a tool, as its turn wrote it. `input` is the model's JSON text. */
interface ToolCall {
  readonly tool?: string
  readonly input?: string
}

const withoutNulls = (_key: string, value: unknown): unknown => value ?? undefined

/** Takes one run's entries in order. There, every value is in its entry, and what a program gave a step is not kept. */
export class FirstFormat {
  /** The long values that have been taken out, for the caller to store. */
  readonly texts: Array<TextRow> = []
  readonly journal: Journal = new Journal()
  readonly #recent = new Lru<string, string>(16 * 1024 * 1024)
  /** By an agent's path, the calls that it has made, in the order of their places. */
  readonly #calls = new Map<string, Array<ToolCall>>()
  /** By a program's path, the sources of what its latest step reads: by fingerprint, and by name. */
  readonly #given = new Map<string, Map<string, Source>>()
  /** A fork has its source's nonce in its first entry, and two runs' texts must not share an id. */
  readonly #runId: string

  constructor(runId: string) {
    this.#runId = runId
  }

  /** The entries that stand for this one, numbered anew. */
  convert(old: Recorded): ReadonlyArray<Recorded> {
    const salt = old.type === "created" ? old.salt : this.journal.created.salt
    const entries =
      old.type === "started" ? this.#started(old) : [old.type === "completed" ? this.#completed(old) : old]
    return entries.map((each) => {
      const entry = { ...mapData(each, (data) => this.#keep(salt, data)), seq: this.journal.facts.seq + 1 }
      this.journal.apply(entry)
      return entry
    })
  }

  #keep(salt: string, text: Data): Data {
    if (typeof text !== "string" || text.length <= longestInline) return text
    const [ref, row] = refTo(salt + this.#runId, digestOf(salt, text), text, [])
    if (this.#recent.get(ref.id) === undefined) this.texts.push(row)
    this.#recent.set(ref.id, text, text.length)
    return ref
  }

  /** The program that a source stands for, if it is of the form `agent#`. */
  #programOf(source: Source | null): string | undefined {
    const { path, name } = splitSource(source ?? "#")
    return path !== "" && name === "" ? path : undefined
  }

  #started(entry: Recorded<"started">): ReadonlyArray<Recorded> {
    const { reads = {}, time } = entry
    const program = Object.values(reads)
      .map(({ from }) => this.#programOf(from))
      .find((path) => path !== undefined)
    if (program === undefined) return [entry]
    const [outer, last] = splitLast(entry.path)
    const path = last.kind === "side" ? outer : entry.path
    const [place] = splitLast(path)
    const [word, index] = splitLast(place)
    const isOwnStep = index.kind === "index" && splitLast(word)[0] === program
    if (isOwnStep) this.#given.set(program, new Map())
    const known = this.#given.get(program) ?? new Map<string, Source>()
    const [own, writes] = [Object.entries(this.journal.at(program)?.started?.reads ?? {}), {} as Record<string, Stored>]
    const call = isOwnStep && word === `${program}/call` ? this.#calls.get(program)?.[index.index!] : undefined
    const chosen = Result.getOrUndefined(Result.try((): unknown => JSON.parse(call?.input ?? "{}")))

    const sourced = mapValues(reads, (read, name) => {
      if (this.#programOf(read.from) === undefined) return read
      const [key, hash] = [read.key ?? name, read.hash!]
      let from = known.get(hash) ?? own.find(([, each]) => each.hash === hash)?.[1].from
      if (isOwnStep && Predicate.isObject(chosen) && Object.hasOwn(chosen, key)) {
        // A server that enforces a format makes the model write null for what it leaves out.
        const asWritten = JSON.stringify(chosen[key])
        const exact = fingerprintOf(this.journal.created.salt, asWritten) === hash
        writes[givenName(name, "model")] = (exact ? undefined : JSON.stringify(chosen[key], withoutNulls)) ?? asWritten
        from = sourceAt(path, givenName(name, "model"))
      }
      from ??= (isOwnStep ? own.find(([each]) => each === key)?.[1].from : known.get(`?${key}`)) ?? read.from
      if (isOwnStep) known.set(hash, from).set(`?${name}`, from)
      return { ...read, from }
    })
    const isNew = Object.keys(writes).some((name) => !this.journal.at(path)?.own?.has(name))
    return [...(isNew ? [{ type: "given", path, writes, time, seq: 0 } as const] : []), { ...entry, reads: sourced }]
  }

  #completed(entry: Recorded<"completed">): Recorded {
    const { path, writes, sets } = entry
    const place = this.journal.at(path)
    if (
      place?.chosen &&
      typeof writes?.["calls"] === "string" &&
      splitLast(splitLast(path)[0])[0] === `${place.parent!.path}/turn`
    ) {
      const calls: ReadonlyArray<ToolCall> = JSON.parse(writes["calls"])
      const made = this.#calls.get(place.parent!.path) ?? []
      this.#calls.set(place.parent!.path, [...made, ...calls.filter(({ tool }) => tool !== undefined)])
    }
    if (place?.kind === "map" || place?.kind === "parallel") return this.#gathered(entry)
    // A subflow may give one of its inputs as an output.
    const passed = (source: Source | null, key: string): Source | null => {
      const program = this.#programOf(source)
      return program === undefined ? source : (this.#given.get(program)?.get(`?${key}`) ?? source)
    }
    return sets === undefined ? entry : { ...entry, sets: mapValues(sets, passed) }
  }

  /** A map's list of failures was one text, in which its items could not be read by their own schema. */
  #gathered(entry: Recorded<"completed">): Recorded {
    const { path } = entry
    const place = this.journal.at(path)!
    const [writes, gathered, hashes] = [
      {} as Record<string, Stored>,
      { ...entry.gathered } as Record<string, Gathered>,
      {} as Record<string, string>
    ]
    const { salt } = this.journal.created
    for (const [key, parts] of Object.entries(gathered)) {
      const text = this.#textOfParts(
        isList(parts) ? parts.map((part) => this.#valueAt(part)) : mapValues(parts, (part) => this.#valueAt(part))
      )
      if (text !== undefined) hashes[key] = fingerprintOf(salt, text)
    }
    for (const [key, text] of Object.entries(entry.writes ?? {}) as Array<[string, string]>) {
      const failures: ReadonlyArray<{ index: number; item: unknown; error: unknown }> = JSON.parse(text)
      const skipped = place.steps.filter(({ end }) => end?.type === "skipped" && end.failure !== undefined)
      const streamed = Map.groupBy(skipped, ({ own }) => this.#textOf(own?.get("")))
      const rows = failures.map(({ index, item, error }, at) => {
        const name = `${key}.${at}`
        Object.assign(writes, { [`${name}.index`]: String(index), [`${name}.error`]: JSON.stringify(error) })
        const itemPath = streamed.get(JSON.stringify(item))?.shift()?.path ?? indexPath(path, index)
        gathered[name] = {
          index: sourceAt(path, `${name}.index`),
          item: sourceAt(itemPath, place.started!.as!),
          error: sourceAt(path, `${name}.error`)
        }
        return sourceAt(path, name)
      })
      ;[gathered[key], hashes[key]] = [rows, fingerprintOf(salt, text)]
    }
    return entry.sets === undefined ? entry : { ...entry, writes, gathered, hashes }
  }

  #valueAt(source: Source | null): Value | null | undefined {
    return source === null ? null : this.journal.valueAt(source)
  }

  /** Undefined if it is no longer at hand. It is wanted only for a fingerprint. */
  #textOf(value: Value | null | undefined): string | undefined {
    if (value === null || value === undefined) return value === null ? "null" : undefined
    if ("parts" in value) return this.#textOfParts(value.parts)
    if ("array" in value) return undefined
    return isRef(value.data) ? this.#recent.get(value.data.id) : (value.data as string)
  }

  #textOfParts(parts: ReadonlyArray<Value | null | undefined> | ByName<Value | null | undefined>): string | undefined {
    const texts = Object.values(parts).map((part) => this.#textOf(part))
    if (texts.includes(undefined)) return undefined
    return isList(parts)
      ? `[${texts.join()}]`
      : `{${Object.keys(parts)
          .map((name, at) => `${JSON.stringify(name)}:${texts[at]}`)
          .join()}}`
  }
}
