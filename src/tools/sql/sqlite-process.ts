// Runs one query, as a process of its own: a thread that is inside SQLite cannot be stopped, and a process can.
import { DatabaseSync, type SQLInputValue } from "node:sqlite"
import { Worker } from "node:worker_threads"
import type { Limits } from "./query-node.ts"

export interface Request extends Limits {
  readonly parent: number
  readonly file: string
  readonly query: string
  readonly values: ReadonlyArray<unknown>
}

export type Reply =
  | { readonly rows: ReadonlyArray<Record<string, unknown>> }
  | { readonly over: "rows" | "bytes" }
  | { readonly fault: string; readonly busy: boolean }

// Ends a query that has outlived its parent, or that is filling the memory.
const watchdog = `
  const { parent, memory } = require("node:worker_threads").workerData
  const end = () => process.kill(process.pid, "SIGKILL")
  setInterval(() => {
    try { process.kill(parent, 0) } catch { end() }
    if (process.memoryUsage.rss() > memory) end()
  }, 100)`

/** A whole number would be bound as a real, and so equal the text "5.0" and not "5". */
const bound = (value: unknown): SQLInputValue => {
  if (typeof value === "boolean" || Number.isSafeInteger(value)) return BigInt(Number(value))
  // The cast: the driver refuses any other kind of value, with a message.
  return value instanceof Date ? value.toISOString() : (value as SQLInputValue)
}

const sizeOf = (value: unknown): number =>
  typeof value === "string" || value instanceof Uint8Array ? Buffer.byteLength(value) : 8

const answer = ({ file, query, values, write, maxRows, maxBytes }: Request): Reply => {
  const database = new DatabaseSync(file, { readOnly: !write, timeout: 5000 })
  try {
    if (write) database.exec("BEGIN IMMEDIATE")
    const statement = database.prepare(query)
    statement.setReadBigInts(true)
    const names = statement.columns().map(({ name }) => name)
    const twice = names.find((name, index) => names.indexOf(name) !== index)
    if (twice !== undefined) return { fault: `two columns are named "${twice}". Rename one with AS.`, busy: false }
    const rows: Array<Record<string, unknown>> = []
    let bytes = 0
    for (const row of statement.iterate(...values.map(bound))) {
      for (const value of Object.values(row)) bytes += sizeOf(value)
      if (bytes > maxBytes) return { over: "bytes" }
      if (rows.push(row) > maxRows) return { over: "rows" }
    }
    if (write) database.exec("COMMIT")
    return { rows }
  } finally {
    database.close()
  }
}

const busyCodes = [5, 6]

process.once("message", (request: Request) => {
  const workerData = { parent: request.parent, memory: 2 ** 30 + 4 * request.maxBytes }
  new Worker(watchdog, { eval: true, workerData }).unref()
  try {
    process.send?.(answer(request))
  } catch (error) {
    const { message, errcode = 0 }: Error & { errcode?: number } = error instanceof Error ? error : new Error("unknown")
    process.send?.({ fault: message, busy: busyCodes.includes(errcode & 0xff) } satisfies Reply)
  }
})
