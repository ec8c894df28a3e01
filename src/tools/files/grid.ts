/** A value in a row that `readExcel` gives. An empty cell is `null`. */
export type Cell = string | number | boolean | null

export interface GridRow<Value> {
  /** As an editor or a spreadsheet shows it. */
  readonly number: number
  readonly cells: ReadonlyArray<Value>
}

export const cellText = (cell: Cell | undefined): string => String(cell ?? "").trim()

export const isFilled = (cell: Cell | undefined): boolean => cellText(cell) !== ""
