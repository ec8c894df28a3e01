import type { Effects, Recorded, Source } from "../../runtime/entries.ts"
import { fingerprintOf } from "../../runtime/fingerprint.ts"

type Gathered = NonNullable<Effects["gathered"]>[string]

/** How a value came to be: a step or the input wrote it, a container put it together, or a map took it out. */
export type Making =
  | { readonly how: "written"; readonly text: string }
  | { readonly how: "gathered"; readonly parts: Gathered }
  | { readonly how: "item"; readonly of: Source; readonly index: number }

/** A path holds no `#`, and a name may. */
export const splitSource = (source: Source): { readonly path: string; readonly name: string } => {
  const at = source.indexOf("#")
  return { path: source.slice(0, at), name: source.slice(at + 1) }
}

export const isList = (parts: Gathered): parts is ReadonlyArray<Source | null> => Array.isArray(parts)

/** The values of a journal, by where they came from. It is given every entry, in order. */
export class Sources {
  readonly #made = new Map<Source, Making>()
  /** By a map's path, the array that it goes over. */
  readonly #mapped = new Map<string, Source>()
  readonly #items = new Map<Source, ReadonlyArray<unknown>>()
  readonly #fingerprints = new Map<Source, string>()
  #salt = ""

  apply(entry: Recorded): void {
    if (entry.type === "created") {
      this.#salt = entry.salt
      this.#add("", { writes: entry.input })
    } else if (entry.type === "completed" || entry.type === "skipped") {
      this.#add(entry.path, entry)
    } else if (entry.type === "started" && entry.kind === "map") {
      const [over] = Object.values(entry.reads ?? {})
      if (over !== undefined) this.#mapped.set(entry.path, over.from)
    }
  }

  makingOf(source: Source): Making | undefined {
    const made = this.#made.get(source)
    if (made !== undefined) return made
    const [, map = "", index] = /^(.*)\[(\d+)\]$/.exec(splitSource(source).path) ?? []
    const of = this.#mapped.get(map)
    return of === undefined ? undefined : { how: "item", of, index: Number(index) }
  }

  /** The value as JSON text. A hole is `null`. */
  textOf(source: Source | null): string {
    const making = source === null ? undefined : this.makingOf(source)
    if (making === undefined) return "null"
    if (making.how === "written") return making.text
    if (making.how === "item") return JSON.stringify(this.#itemsOf(making.of)[making.index] ?? null)
    const { parts } = making
    if (isList(parts)) return `[${parts.map((part) => this.textOf(part)).join(",")}]`
    const fields = Object.entries(parts).map(([name, part]) => `${JSON.stringify(name)}:${this.textOf(part)}`)
    return `{${fields.join(",")}}`
  }

  /** The value in JSON form. */
  valueOf(source: Source): unknown {
    return JSON.parse(this.textOf(source))
  }

  fingerprintOf(source: Source): string {
    let fingerprint = this.#fingerprints.get(source)
    if (fingerprint === undefined) {
      this.#fingerprints.set(source, (fingerprint = fingerprintOf(this.#salt, this.textOf(source))))
    }
    return fingerprint
  }

  /** The fingerprints of the keys that a step's end set. */
  fingerprintsOf(sets: Effects["sets"]): Record<string, string> {
    return Object.fromEntries(
      Object.entries(sets ?? {}).flatMap(([key, source]) =>
        source === null ? [] : [[key, this.fingerprintOf(source)]]
      )
    )
  }

  #itemsOf(source: Source): ReadonlyArray<unknown> {
    let items = this.#items.get(source)
    if (items === undefined) {
      const value = this.valueOf(source)
      this.#items.set(source, (items = Array.isArray(value) ? value : []))
    }
    return items
  }

  #add(path: string, { writes = {}, gathered = {} }: Effects): void {
    for (const [name, text] of Object.entries(writes)) this.#made.set(`${path}#${name}`, { how: "written", text })
    for (const [name, parts] of Object.entries(gathered)) this.#made.set(`${path}#${name}`, { how: "gathered", parts })
  }
}
