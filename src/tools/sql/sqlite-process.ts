// Runs queries in processes of their own: a thread that is inside SQLite cannot be stopped, and a process can.
import { type ChildProcess, spawn } from "node:child_process"
import { availableParallelism } from "node:os"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Semaphore from "effect/Semaphore"
import type { QueryFailed } from "../errors.ts"
import { inTime, type Limits } from "./query-node.ts"

interface Request extends Limits {
  readonly file: string
  readonly query: string
  readonly values: ReadonlyArray<unknown>
}

type QueryResult =
  | { readonly rows: ReadonlyArray<Record<string, unknown>> }
  | { readonly over: "rows" | "bytes" }
  | { readonly fault: string; readonly busy: boolean }

// The programs are text, since a bundler would neither copy a file that is only started, nor leave a function as it is.

/** Ends a query that has outlived its parent, or that is filling the memory. */
const watchdog = `
  const { parent, memory } = require("node:worker_threads").workerData
  const end = () => process.kill(process.pid, "SIGKILL")
  setInterval(() => {
    try { process.kill(parent, 0) } catch { end() }
    if (process.memoryUsage.rss() > memory[0]) end()
  }, 100)`

const program = `
  const { DatabaseSync } = require("node:sqlite")
  const { Worker } = require("node:worker_threads")
  const memory = new Float64Array(new SharedArrayBuffer(8)).fill(Infinity)
  new Worker(${JSON.stringify(watchdog)}, { eval: true, workerData: { parent: ${process.pid}, memory } }).unref()

  const sizeOf = (value) => (typeof value === "string" || value instanceof Uint8Array ? Buffer.byteLength(value) : 8)

  const answer = ({ file, query, values, write, maxRows, maxBytes }) => {
    memory[0] = 2 ** 30 + 4 * maxBytes
    const database = new DatabaseSync(file, { readOnly: !write, timeout: 5000 })
    try {
      if (write) database.exec("BEGIN IMMEDIATE")
      const statement = database.prepare(query)
      statement.setReadBigInts(true)
      const names = statement.columns().map(({ name }) => name)
      const twice = names.find((name, index) => names.indexOf(name) !== index)
      if (twice !== undefined) throw new Error('two columns are named "' + twice + '". Rename one with AS.')
      const rows = []
      let bytes = 0
      for (const row of statement.iterate(...values)) {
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
  process.on("message", (request) => {
    try {
      process.send(answer(request))
    } catch ({ message, errcode }) {
      process.send({ fault: message, busy: busyCodes.includes(errcode & 0xff) })
    }
  })`

/** A map over a thousand items must not start a thousand processes. */
const processes = Semaphore.makeUnsafe(Math.max(4, availableParallelism()))

/** Starting a process costs far more than a small query, so one that has answered waits this long for another. */
const idleMillis = 5000
const idle = new Map<ChildProcess, NodeJS.Timeout>()

const discard = (child: ChildProcess): void => {
  clearTimeout(idle.get(child))
  idle.delete(child)
  child.kill("SIGKILL")
}

const start = (): ChildProcess => {
  const child = spawn(process.execPath, ["--input-type=commonjs", "--eval", program], {
    env: { ...process.env, NODE_OPTIONS: "" },
    serialization: "advanced",
    stdio: ["ignore", "ignore", "ignore", "ipc"]
  })
  return child.on("error", () => discard(child)).once("exit", () => discard(child))
}

const take = (): ChildProcess => {
  const [child = start()] = idle.keys()
  clearTimeout(idle.get(child))
  idle.delete(child)
  child.ref()
  // Bun's channel has neither `ref` nor `unref`.
  child.channel?.ref?.()
  return child
}

const replyOf = (child: ChildProcess, request: Request): Effect.Effect<QueryResult> =>
  Effect.callback<QueryResult>((resume) => {
    const settle = (reply: QueryResult): void => {
      child.off("message", settle).off("error", failed).off("exit", ended)
      resume(Effect.succeed(reply))
    }
    const failed = ({ message }: Error): void => settle({ fault: message, busy: true })
    const ended = (): void => settle({ fault: "its process ended, perhaps for want of memory.", busy: false })
    child.on("message", settle).on("error", failed).on("exit", ended).send(request)
  })

/** The query is killed at its time limit, and when it is interrupted. */
export const ask = (request: Request): Effect.Effect<QueryResult, QueryFailed> =>
  Effect.acquireUseRelease(
    Effect.sync(take),
    (child) => inTime(replyOf(child, request), request),
    (child, exit) =>
      Effect.sync(() => {
        if (!Exit.isSuccess(exit) || !("rows" in exit.value)) return discard(child)
        child.unref()
        child.channel?.unref?.()
        idle.set(child, setTimeout(discard, idleMillis, child).unref())
      })
  ).pipe(processes.withPermits(1))
