// After Mastra's pages on workflows and on `foreach`.
import { createStep, createWorkflow } from "@mastra/core/workflows"
import { z } from "zod"

const counter = z.object({ n: z.number() })

function chainOf(length, options) {
  let workflow = createWorkflow({ id: "subject", inputSchema: counter, outputSchema: counter, options })
  const execute = async ({ inputData }) => ({ n: inputData.n + 1 })
  for (let index = 0; index < length; index++)
    workflow = workflow.then(createStep({ id: `n${index}`, inputSchema: counter, outputSchema: counter, execute }))
  return workflow.commit()
}

function mapOf(concurrency, options) {
  const execute = async ({ inputData }) => inputData + 1
  const numbers = z.array(z.number())
  return createWorkflow({ id: "subject", inputSchema: numbers, outputSchema: numbers, options })
    .foreach(createStep({ id: "add", inputSchema: z.number(), outputSchema: z.number(), execute }), { concurrency })
    .commit()
}

/**
 * The store has a pool, and a pragma holds for one connection. So each connection is noted as the pool lends it,
 * and can then be set and read. Left alone, only the first would be at the NORMAL that Mastra asks for, and
 * concurrent runs would be slowed by writing on the others at FULL.
 */
async function registered(subject, file, strict) {
  const { ConnectionPool } = await import("@libsql/client/sqlite3")
  const { LibSQLStore } = await import("@mastra/libsql")
  const { Mastra } = await import("@mastra/core")
  const connections = new Set()
  const adjust = (connection) => connection.exec(`PRAGMA synchronous = ${strict ? "FULL" : "NORMAL"}`)
  const { acquireSync } = ConnectionPool.prototype
  ConnectionPool.prototype.acquireSync = function (...given) {
    const connection = acquireSync.apply(this, given)
    if (!connections.has(connection)) adjust(connection)
    connections.add(connection)
    return connection
  }
  const storage = new LibSQLStore({ id: "bench", url: `file:${file}` })
  const mastra = new Mastra({ workflows: { subject }, storage })
  // Starting sets NORMAL.
  await storage.init()
  connections.forEach(adjust)
  const synchronous = () =>
    [...connections].filter(({ open }) => open).map((each) => each.prepare("PRAGMA synchronous").get().synchronous)
  return { workflow: mastra.getWorkflow("subject"), synchronous }
}

export async function open({ shape, size, concurrency, store, location, strict, storageVersion }) {
  const options = storageVersion && { storageVersion }
  const subject = shape === "chain" ? chainOf(size, options) : mapOf(concurrency, options)
  // A workflow that belongs to no `Mastra` saves no snapshots.
  const { workflow, synchronous } =
    store === "memory" ? { workflow: subject } : await registered(subject, location, strict)
  const start = async (inputData) => {
    const { status, result, error } = await (await workflow.createRun()).start({ inputData })
    if (status !== "success") throw new Error(`The run ended as ${status}`, { cause: error })
    return result
  }
  return { run: shape === "chain" ? start : async ({ items }) => ({ results: await start(items) }), synchronous }
}
