// From a grid of cells to rows under a header. Whatever could be read in two ways is an error.
import * as Schema from "effect/Schema"
import type { Schemas } from "../../builder/types/fields.ts"

export type Cell = string | number | boolean | null

export interface Line<Value> {
  /** As an editor or a spreadsheet shows it. */
  readonly number: number
  readonly cells: ReadonlyArray<Value>
}

export interface Table<Value> {
  columns: ReadonlyArray<string>
  rows: ReadonlyArray<Readonly<Record<string, Value>>>
}

export const tableReads: Schemas = {
  headerRow: Schema.optionalKey(
    Schema.Int.check(Schema.isGreaterThan(0)).annotate({
      description: "The header's row, from 1, if a title is above it."
    })
  )
}

export const tableWrites = (value: Schema.Codec<Cell>): Schemas => ({
  columns: Schema.Array(Schema.String),
  rows: Schema.Array(Schema.Record(Schema.String, value))
})

export const isFilled = (cell: Cell | undefined): boolean => String(cell ?? "").trim() !== ""

export const titleHint = `If a title is above the header, set "headerRow".`

const nameOf = (cell: Cell | undefined): string => String(cell ?? "").trim()

export const tableOf = <Value extends Cell>(lines: ReadonlyArray<Line<Value>>): Table<Value> => {
  const [header, ...body] = lines.filter(({ cells }) => cells.some(isFilled))
  if (header === undefined) throw new Error("It has no header row.")
  const names = header.cells.map(nameOf)
  const places = new Map<string, number>()
  for (const [index, name] of names.entries()) {
    if (places.has(name)) throw new Error(`Row ${header.number} has two columns named "${name}". Rename one.`)
    if (name !== "") places.set(name, index)
  }
  const width = names.findLastIndex(isFilled) + 1
  const rows = body.map(({ number, cells }) => {
    const stray = cells.findIndex((cell, index) => isFilled(cell) && !names[index])
    if (stray !== -1) {
      throw new Error(
        `Row ${number} has a value in column ${stray + 1}, which has no name in row ${header.number}. ${titleHint}`
      )
    }
    if (cells.length < width) throw new Error(`Row ${number} has ${cells.length} of the header's ${width} columns.`)
    if (width > 1 && names.every((name, index) => name === nameOf(cells[index]))) {
      throw new Error(`Row ${number} repeats the header. Keep one table in each file or sheet.`)
    }
    return Object.fromEntries(cells.flatMap((cell, index) => (names[index] ? [[names[index], cell] as const] : [])))
  })
  return { columns: [...places.keys()], rows }
}
