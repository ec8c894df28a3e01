import * as Schema from "effect/Schema"
import type { UnreadableFile } from "../errors.ts"
import { optionalPackage } from "../optional-package.ts"
import type { Tool } from "../tool.ts"
import { fileNode, type FileSettings } from "./file-node.ts"
import type { Cell } from "./grid.ts"
import { repacked } from "./office.ts"
import { type Table, tableOf, type TableReads, tableReads, tableWrites } from "./table.ts"

export interface ExcelReads extends TableReads {
  sheet?: string
}

/** The reader takes `#DIV/0!` for an empty cell, unless the cell is marked as text. */
const showErrors = (name: string, part: Uint8Array): Uint8Array =>
  name.includes("worksheets/")
    ? Buffer.from(new TextDecoder().decode(part).replace(/(<(?:\w+:)?c\s[^<>]*?\bt=)["']e["']/g, '$1"str"'))
    : part

/** A sheet's dates have no time zone, so they get none. */
const dateText = (date: Date): string =>
  new Date(Math.round(date.getTime() / 1000) * 1000).toISOString().replace(/(T00:00:00)?\.000Z$/, "")

const sheetOf = async (bytes: Buffer, reads: ExcelReads, maxBytes: number): Promise<Table<Cell>> => {
  const { sheet, headerRow = 1 } = reads
  const { default: read } = await optionalPackage("read-excel-file", () => import("read-excel-file/node"))
  const sheets = await read(await repacked(bytes, maxBytes, showErrors))
  const [chosen, another] = sheets.filter((each) => (sheet === undefined ? each.data.length > 0 : each.sheet === sheet))
  if (chosen === undefined && sheet === undefined) throw new Error("It is empty.")
  if (chosen === undefined || another !== undefined) {
    throw new Error(`Set "sheet" to one of ${sheets.map((each) => JSON.stringify(each.sheet)).join(", ")}.`)
  }
  const lines = chosen.data.map((row, index) => ({
    number: index + 1,
    cells: row.map((cell) => (cell instanceof Date ? dateText(cell) : cell))
  }))
  return tableOf(lines.slice(headerRow - 1), reads)
}

/** Makes a node that reads one sheet of an .xlsx file under `root`. It needs the package `read-excel-file`. */
export const readExcel = <Id extends string>(
  id: Id,
  settings: FileSettings
): Tool<Id, ExcelReads, Table<Cell>, UnreadableFile> =>
  fileNode(id, settings, {
    kind: "an Excel workbook",
    reads: {
      sheet: Schema.optionalKey(Schema.String.annotate({ description: "The sheet's name, if there are several." })),
      ...tableReads
    },
    writes: tableWrites(Schema.Union([Schema.String, Schema.Finite, Schema.Boolean, Schema.Null])),
    parse: sheetOf
  })
