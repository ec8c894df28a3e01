export { type EmailReads, type EmailSettings, sendEmail } from "./email.ts"
export {
  EmailFailed,
  type GuardError,
  HttpFailed,
  NotAllowed,
  QueryFailed,
  TooLarge,
  type ToolError,
  ToolNotSet,
  UnreadableFile
} from "./errors.ts"
export { type CsvSettings, readCsv } from "./files/csv.ts"
export { readPdf, readWord } from "./files/documents.ts"
export { type ExcelReads, readExcel } from "./files/excel.ts"
export type { FileSettings } from "./files/file-node.ts"
export type { Cell } from "./files/grid.ts"
export type { Table, TableReads } from "./files/table.ts"
export { readText, type TextTool } from "./files/text.ts"
export { chatMessage, type ChatSettings } from "./http/chat.ts"
export { type HttpMethod, type HttpReads, httpRequest, type HttpSettings } from "./http/request.ts"
export type { Setting } from "./setting.ts"
export { sqlClientQuery } from "./sql/client.ts"
export type { QuerySettings, QueryTool, SqlValue } from "./sql/query-node.ts"
export { type SqliteSettings, sqlQuery } from "./sql/sqlite.ts"
export type { Tool, ToolSettings } from "./tool.ts"
