// From a grid of cells to rows under a header. Whatever could be read in two ways is an error.
import * as Schema from "effect/Schema"
import type { Schemas } from "../../builder/types/schemas.ts"
import { holdsTotals, holdsUnits } from "./extra-rows.ts"
import { type Cell, cellText, isFilled, type GridRow } from "./grid.ts"

/** What `readCsv` and `readExcel` write: the names in the header, and each row by those names. */
export interface Table<Value> {
  columns: ReadonlyArray<string>
  rows: ReadonlyArray<Readonly<Record<string, Value>>>
}

/** What a `readCsv` node reads. */
export interface TableReads {
  /** Relative to `root`. */
  path: string
  /** The header's row, from 1, if a title is above it. */
  headerRow?: number
  /**
   * Needed if the file has a row of totals: a label (`Total`, `Subtotal`, `Grand total`, `Sum`, or the like in a few
   * other languages) followed only by figures. One with no label or a longer one, such as `Total 2024`, comes as data.
   */
  totalsRows?: "skip" | "keep"
  /**
   * Needed if the first row has only words, each above a column of figures. With a word above a column of text, the row
   * comes as data.
   */
  unitsRow?: "skip" | "keep"
}

const skipOrKeep = (description: string): Schemas[string] =>
  Schema.optionalKey(Schema.Literals(["skip", "keep"]).annotate({ description }))

export const tableReads: Schemas = {
  headerRow: Schema.optionalKey(
    Schema.Int.check(Schema.isGreaterThan(0)).annotate({
      description: "The header's row, from 1, if a title is above it."
    })
  ),
  totalsRows: skipOrKeep("What to do with rows of totals, if there are any."),
  unitsRow: skipOrKeep("What to do with a row of units under the header, if there is one.")
}

export const tableWrites = (value: Schema.Codec<Cell>): Schemas => ({
  columns: Schema.Array(Schema.String),
  rows: Schema.Array(Schema.Record(Schema.String, value))
})

export const titleHint = `If a title is above the header, set "headerRow".`

const dataIn = <Value extends Cell>(
  body: ReadonlyArray<GridRow<Value>>,
  { totalsRows, unitsRow }: TableReads
): ReadonlyArray<GridRow<Value>> => {
  const totals = totalsRows === undefined ? body.find(holdsTotals) : undefined
  if (totals !== undefined) {
    throw new Error(`Row ${totals.number} seems to hold totals. Set "totalsRows" to "skip" or "keep".`)
  }
  const plain = body.filter((line) => !holdsTotals(line))
  const [first, ...below] = plain
  const units = unitsRow !== "keep" && first !== undefined && holdsUnits(first, below) ? first : undefined
  if (units !== undefined && unitsRow === undefined) {
    throw new Error(`Row ${units.number} seems to hold units. Set "unitsRow" to "skip" or "keep". ${titleHint}`)
  }
  return (totalsRows === "keep" ? body : plain).filter((line) => line !== units)
}

export const tableOf = <Value extends Cell>(lines: ReadonlyArray<GridRow<Value>>, reads: TableReads): Table<Value> => {
  const [header, ...body] = lines.filter(({ cells }) => cells.some(isFilled))
  if (header === undefined) throw new Error("It has no header row.")
  const names = header.cells.map(cellText)
  const places = new Map<string, number>()
  for (const [index, name] of names.entries()) {
    if (places.has(name)) throw new Error(`Row ${header.number} has two columns named "${name}". Rename one.`)
    if (name !== "") places.set(name, index)
  }
  const width = names.findLastIndex(isFilled) + 1
  for (const { number, cells } of body) {
    const stray = cells.findIndex((cell, index) => isFilled(cell) && !names[index])
    if (stray !== -1) {
      throw new Error(
        `Row ${number} has a value in column ${stray + 1}, which has no name in row ${header.number}. ${titleHint}`
      )
    }
    if (cells.length < width) throw new Error(`Row ${number} has ${cells.length} of the header's ${width} columns.`)
    if (width > 1 && names.every((name, index) => name === cellText(cells[index]))) {
      throw new Error(`Row ${number} repeats the header. Keep one table in each file or sheet.`)
    }
  }
  const rows = dataIn(body, reads).map(({ cells }) =>
    Object.fromEntries(cells.flatMap((cell, index) => (names[index] ? [[names[index], cell] as const] : [])))
  )
  return { columns: [...places.keys()], rows }
}
