// Rows of totals and of units. Either could be data after all, so they are left out only when the reads say so.
import { type Cell, cellText, type GridRow } from "./grid.ts"

const totalsLabel = /^((grand |sub-?)?totals?|sum|summe|gesamt|totale|totaal|итого|合计|合計) ?:?$/iu

/** What people and spreadsheets put for a value that is missing. */
const placeholder = /^(|[-–—?]|n\/?a|nan|null|none|#.+)$/i

const hasValue = (cell: Cell | undefined): boolean => !placeholder.test(cellText(cell))

/** A number, an amount or a date, in any spelling: a digit comes before any letter. */
const isFigure = (cell: Cell | undefined): boolean => /^\P{L}*\p{Nd}/u.test(cellText(cell))

const areFigures = (cells: ReadonlyArray<Cell | undefined>): boolean => cells.length > 0 && cells.every(isFigure)

/** A label such as "Total", and then nothing but figures. */
export const holdsTotals = ({ cells }: GridRow<Cell>): boolean => {
  const [label, ...rest] = cells.filter(hasValue)
  return totalsLabel.test(cellText(label)) && areFigures(rest)
}

/** Nothing but words, each above a column of figures. */
export const holdsUnits = ({ cells }: GridRow<Cell>, below: ReadonlyArray<GridRow<Cell>>): boolean => {
  const isUnit = (cell: Cell, index: number): boolean =>
    !isFigure(cell) && areFigures(below.map((line) => line.cells[index]).filter(hasValue))
  return cells.some(hasValue) && cells.every((cell, index) => !hasValue(cell) || isUnit(cell, index))
}
