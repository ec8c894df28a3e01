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
export type { Setting } from "./setting.ts"
export type { QuerySettings, QueryTool, SqlValue } from "./sql/query-node.ts"
export { type SqliteSettings, sqlQuery } from "./sql/sqlite.ts"
export type { Tool, ToolSettings } from "./tool.ts"
