import type { RunRow } from "../../engine/store.ts"
import type { Dialect } from "./database.ts"

/** A database would cut a name at NUL or replace a lone surrogate, and so find another. JSON's escapes keep both. */
export const toName = (text: string): string => JSON.stringify(text).slice(1, -1)

export const fromName = (name: string): string => (name.includes("\\") ? String(JSON.parse(`"${name}"`)) : name)

/** SQL reads a negative limit as none, and refuses a fraction. */
export const toLimit = (limit: number): number => (limit > 0 ? Math.min(Math.floor(limit), Number.MAX_SAFE_INTEGER) : 0)

/** PostgreSQL compares a column of integers with nothing but an integer. */
export const toWhole = (bound: number): number =>
  Math.max(Number.MIN_SAFE_INTEGER, Math.min(Math.floor(bound), Number.MAX_SAFE_INTEGER))

export const toOptionalName = (text: string | undefined): string | null => (text === undefined ? null : toName(text))

/** A run with no tenant has the empty name, which an index can find as it does any other. */
export const toTenant = (tenant: string | undefined): string => toName(tenant ?? "")

export const runColumns =
  "key, id, flow, version, status, created_at, updated_at, wake_at, summary, tenant, thread, labels, parent, forked_from"

export interface RunColumns extends Pick<RunRow, "key" | "id" | "flow" | "version" | "status" | "summary"> {
  readonly created_at: number
  readonly updated_at: number
  readonly wake_at: number | null
  readonly tenant: string
  readonly thread: string | null
  readonly labels: string | null
  readonly parent: string | null
  readonly forked_from: string | null
}

export const belongingOf = (run: RunColumns): Pick<RunRow, "labels" | "tenant" | "thread"> => ({
  labels: run.labels === null ? {} : JSON.parse(run.labels),
  ...(run.tenant !== "" && { tenant: fromName(run.tenant) }),
  ...(run.thread !== null && { thread: fromName(run.thread) })
})

export const toRunRow = (run: RunColumns): RunRow => ({
  key: run.key,
  id: fromName(run.id),
  flow: fromName(run.flow),
  version: run.version,
  status: run.status,
  createdAt: run.created_at,
  updatedAt: run.updated_at,
  wakeAt: run.wake_at,
  summary: run.summary,
  ...belongingOf(run),
  ...(run.parent !== null && { parent: fromName(run.parent) }),
  ...(run.forked_from !== null && { forkedFrom: fromName(run.forked_from) })
})

/** Ends a SELECT from one table, whose rows must not change before the transaction does. */
export const locked = ({ forUpdate }: Dialect): string => forUpdate && "FOR UPDATE"
