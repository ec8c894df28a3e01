import * as Predicate from "effect/Predicate"
import * as AST from "effect/SchemaAST"
import { codecOf } from "./codec.ts"
import { Misfit } from "./problems.ts"
import { sameJson } from "./same-value.ts"
import { canCopy, Snapshot, tooDeep } from "./snapshot.ts"
import type { Codec, Values } from "./types.ts"

/**
 * One checked value in a context. A run in memory and one read back from a store see the same data, and no reader can
 * change it for another.
 */
export interface Cell {
  /** What a store holds. It is made when it is first asked for. */
  readonly text: string
  /** Absent when keyflow put the value together from other cells. */
  readonly codec?: Codec
  /** The text takes no more than this, if that is known without making it. */
  readonly mostBytes?: number | undefined
  /** In a durable run, the step that made it. */
  source?: string | undefined
  /** Under the salt of the run that holds it, once that has been worked out. */
  fingerprint?: string | undefined
  /** A fresh copy. */
  read(): unknown
  /** The value itself, for its last reader. */
  take?(): unknown
  /**
   * If this is the list in `base` with items added, as a conversation is, gives the text that those add before its last
   * bracket, and makes its own text from that.
   */
  growFrom?(base: Cell): string | undefined
}

/** Cells by name. One that is not there is an absent key. */
export type Cells = ReadonlyMap<string, Cell>

/** A value as it was written. */
class ValueCell implements Cell {
  readonly codec: Codec
  readonly mostBytes: number
  source: string | undefined
  fingerprint: string | undefined
  #held: Snapshot | undefined
  #text: string | undefined
  /** A grown list's text without its last bracket. Slicing the text would copy all of it. */
  #unclosed: string | undefined

  constructor(codec: Codec, snapshot: Snapshot) {
    this.codec = codec
    this.mostBytes = snapshot.mostBytes
    this.#held = snapshot
  }

  get #snapshot(): Snapshot {
    if (this.#held === undefined) throw new Error("A value was read after its last reader had taken it.")
    return this.#held
  }

  get text(): string {
    return (this.#text ??= this.codec.toText(this.#snapshot.value, this.#snapshot.form))
  }

  read(): unknown {
    return this.#snapshot.copy()
  }

  take(): unknown {
    const { value } = this.#snapshot
    this.#held = undefined
    return value
  }

  growFrom(base: Cell): string | undefined {
    if (this.#text !== undefined || !(base instanceof ValueCell) || base.#text === undefined) return undefined
    const list = this.#snapshot.jsonList
    const start = base.#snapshot.jsonList
    if (list === undefined || !start?.length || start.length >= list.length) return undefined
    if (!start.every((item, at) => sameJson(item, list[at]))) return undefined
    const added = `,${JSON.stringify(list.slice(start.length)).slice(1, -1)}`
    this.#unclosed = (base.#unclosed ?? base.#text.slice(0, -1)) + added
    this.#text = `${this.#unclosed}]`
    return added
  }
}

/** A value as it was stored. It is decoded once, unless it holds what only its schema can make again. */
export class TextCell implements Cell {
  readonly codec: Codec
  readonly text: string
  source: string | undefined
  fingerprint: string | undefined
  #decoded: Snapshot | undefined

  constructor(codec: Codec, text: string) {
    this.codec = codec
    this.text = text
  }

  read(): unknown {
    if (this.#decoded !== undefined && canCopy(this.#decoded.form)) return this.#decoded.copy()
    const value = this.codec.fromText(this.text)
    this.#decoded ??= new Snapshot(value, true)
    return value
  }
}

const mostBytesOf = (cell: Cell | undefined): number =>
  cell === undefined ? 4 : (cell.mostBytes ?? cell.text.length * 3)

/** An array of cells, as a map collects them. A hole reads as `undefined`. */
export class ListCell implements Cell {
  readonly items: ReadonlyArray<Cell | undefined>

  constructor(items: ReadonlyArray<Cell | undefined>) {
    this.items = items
  }

  get mostBytes(): number {
    return this.items.reduce((sum, item) => sum + mostBytesOf(item) + 1, 2)
  }

  get text(): string {
    return `[${this.items.map((item) => item?.text ?? "null").join(",")}]`
  }

  read(): unknown {
    return this.items.map((item) => item?.read())
  }
}

/** An object of cells, as a partition gathers them. */
export class RecordCell implements Cell {
  readonly fields: Cells

  constructor(fields: Cells) {
    this.fields = fields
  }

  get mostBytes(): number {
    return this.fields.entries().reduce((sum, [name, cell]) => sum + name.length * 6 + mostBytesOf(cell) + 4, 2)
  }

  get text(): string {
    return `{${Array.from(this.fields, ([name, cell]) => `${JSON.stringify(name)}:${cell.text}`).join(",")}}`
  }

  read(): unknown {
    return readAll(this.fields)
  }
}

/** Only a very small cell can hold `undefined`, so no large value is copied to find out. */
export const isUndefined = (cell: Cell): boolean => mostBytesOf(cell) < 120 && cell.read() === undefined

export const readAll = (cells: Cells): Values => {
  const entries: Array<[string, unknown]> = []
  for (const [name, cell] of cells) entries.push([name, cell.read()])
  return Object.fromEntries(entries)
}

/** Keeps a value that has been checked. */
export const keep = (codec: Codec, checked: unknown, maxBytes: number): Cell => {
  const snapshot = new Snapshot(checked, codec.keepsBuffers, maxBytes)
  const { form } = snapshot
  if (form === "deep") throw new Misfit(tooDeep)
  return withinLimit(
    codec.keeps(form) ? new ValueCell(codec, snapshot) : new TextCell(codec, codec.toText(checked, form)),
    maxBytes
  )
}

/** A cell's value in a new cell of this codec. It must fit, but is not transformed again. Throws `Misfit`. */
export const recast = (codec: Codec, cell: Cell, maxBytes = Infinity): Cell =>
  keep(codec, cell.codec === codec ? cell.read() : codec.conform(cell.read()), maxBytes)

const isCell = (value: unknown): value is Cell =>
  typeof value === "object" &&
  (value instanceof ValueCell || value instanceof TextCell || value instanceof ListCell || value instanceof RecordCell)

/**
 * Checks a given value, and keeps it. Throws `Misfit` if it does not fit, would not survive, or is too large. A cell may
 * be given in the place of its value, and is recast.
 */
export const makeCell = (codec: Codec, given: unknown, maxBytes: number): Cell =>
  isCell(given) ? recast(codec, given, maxBytes) : keep(codec, codec.accept(given), maxBytes)

/** A text that is the same for equal values, whatever the order of a record's keys. */
export const canonicalText = (cell: Cell): string =>
  JSON.stringify(JSON.parse(cell.text), (_key, value: unknown) =>
    Predicate.isObject(value)
      ? Object.fromEntries(Object.entries(value).toSorted(([a], [b]) => (a < b ? -1 : 1)))
      : value
  )

export const withinLimit = (cell: Cell, maxBytes: number): Cell => {
  if (cell.mostBytes !== undefined && cell.mostBytes <= maxBytes) return cell
  const bytes = Buffer.byteLength(cell.text)
  if (bytes > maxBytes) throw new Misfit(`It takes ${bytes} bytes, and one value may take ${maxBytes} (maxValueBytes)`)
  return cell
}

export interface Items {
  readonly length: number
  readonly at: (index: number) => Cell
}

export const elementCodec = (codec: Codec): Codec => codec.element
const hole = (): Cell => new TextCell(codecOf({ ast: AST.undefined }), "null")

/** The items of an array, each as a cell of its own. The array is decoded once. */
export const itemsOf = (cell: Cell): Items => {
  if (cell instanceof ListCell) return { length: cell.items.length, at: (index) => cell.items[index] ?? hole() }
  const values = cell.read()
  if (cell.codec === undefined || !Array.isArray(values)) throw new Misfit("Expected an array")
  const codec = elementCodec(cell.codec)
  return { length: values.length, at: (index) => keep(codec, values[index], Infinity) }
}
