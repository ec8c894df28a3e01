import { parse } from "csv-parse/sync"
import * as Schema from "effect/Schema"
import type { UnreadableFile } from "../errors.ts"
import type { Tool } from "../tool.ts"
import { fileNode, type FileSettings } from "./file-node.ts"
import { isFilled, type GridRow } from "./grid.ts"
import { type Table, tableOf, type TableReads, tableReads, tableWrites, titleHint } from "./table.ts"
import { textOf } from "./text.ts"

/** The settings of `readCsv`. */
export interface CsvSettings extends FileSettings {
  /** By default, whichever of comma, semicolon, tab and `|` the header has. */
  readonly delimiter?: string
}

const delimiters = [",", ";", "\t", "|"]

/** A quote opens a cell only at its start. Anywhere else it is a character, as in `27" wide`. */
const quotedCell = (separator: string): string => String.raw`(?<=^|\n|${separator}) *"[^"]*(?:""[^"]*)*"(?!")`

const delimiterOf = (text: string): string => {
  const [header = "", ...rest] = text
    .replace(new RegExp(quotedCell("[,;\t|]"), "g"), "quoted")
    .split("\n")
    .filter((line) => /[^\s,;|]/.test(line))
  const inHeader = delimiters.filter((each) => header.includes(each))
  if (inHeader.length === 0 && rest.some((line) => delimiters.some((each) => line.includes(each)))) {
    throw new Error(`Its first row has one column, and a later row has more. ${titleHint} Or set "delimiter".`)
  }
  const count = (line: string, delimiter: string): number => line.split(delimiter).length
  const fitting =
    inHeader.length < 2
      ? inHeader
      : inHeader.filter((each) => rest.every((line) => count(line, each) === count(header, each)))
  if (inHeader.length < 2 || fitting.length === 1) return fitting[0] ?? ","
  throw new Error(`Its header has ${inHeader.map((each) => JSON.stringify(each)).join(" and ")}. Set "delimiter".`)
}

/**
 * Puts a cell such as `"Big" screen` in quotes as a whole. Where its first quote may have been meant to open it, the
 * cell is refused: the parser would run on into the next cells or rows without a word.
 */
const requoted = (text: string, delimiter: string): string => {
  const separator = delimiter.replace(/[^\w\s]/g, "\\$&")
  const cells = new RegExp(`(${quotedCell(separator)})((?:(?!${separator})[^\\n])*)`, "g")
  return text.replace(cells, (cell, quoted: string, rest: string, at: number) => {
    if (rest.trim() === "") return cell
    if (!quoted.includes("\n") && !quoted.includes(delimiter) && !rest.trimEnd().endsWith('"')) {
      return `"${cell.trim().replaceAll('"', '""')}"`
    }
    const row = text.slice(0, at).split("\n").length
    throw new Error(`Row ${row} has a cell that goes on after its closing quote. Write a quote inside quotes twice.`)
  })
}

const linesOf = (whole: string, headerRow: number | undefined, given: string | undefined): Array<GridRow<string>> => {
  // Excel's own way to name the delimiter.
  const named = /^"?sep=(.)"?\n/.exec(whole)?.[1]
  const above = (headerRow ?? (named === undefined ? 1 : 2)) - 1
  const text = whole.split("\n").slice(above).join("\n")
  const delimiter = given ?? named ?? delimiterOf(text)
  const lines: Array<GridRow<string>> = []
  // Empty lines stand in for those above the header, so that the parser's messages count from the file's start.
  parse(requoted("\n".repeat(Math.min(above, whole.length)) + text, delimiter), {
    delimiter,
    trim: true,
    relax_quotes: true,
    relax_column_count: true,
    skip_empty_lines: true,
    on_record: (cells: Array<string>, { lines: number }) => {
      if (cells.some(isFilled)) lines.push({ number, cells })
      return null
    }
  })
  return lines
}

/**
 * Makes a node that reads a UTF-8 CSV file under `root`. Cells stay text, so `007` and `1.234` are never guessed at.
 * Empty rows are skipped, and spaces around names and unquoted cells are trimmed.
 *
 * @example
 * readCsv("orders", { root: "uploads" })
 */
export const readCsv = <Id extends string>(
  id: Id,
  settings: CsvSettings
): Tool<Id, TableReads, Table<string>, UnreadableFile> =>
  fileNode(id, settings, {
    kind: "a CSV file",
    reads: tableReads,
    writes: tableWrites(Schema.String),
    parse: (bytes, reads: TableReads) => tableOf(linesOf(textOf(bytes), reads.headerRow, settings.delimiter), reads)
  })
