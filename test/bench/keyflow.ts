// keyflow from its built package, with every default on.
import { DatabaseSync } from "node:sqlite"
import * as S from "effect/Schema"
import { flow, openEngine, runPromise } from "keyflow"
import { freePort } from "../support/ports.ts"

const increment = async ({ n }) => ({ n: n + 1 })
const node = (run) => ({ reads: ["n"], writes: { n: S.Number }, run })

export const chainOf = (length, run = increment) => {
  let builder = flow(`chain${length}`, { input: { n: S.Number } })
  for (let index = 0; index < length; index++) builder = builder.node(`n${index}`, node(run))
  return builder.output("n")
}

const mapOf = (concurrency) =>
  flow("map", { input: { items: S.Array(S.Number) } })
    .map("each", {
      over: "items",
      as: "n",
      concurrency,
      body: (each) => each.node("add", node(increment)),
      collect: { results: "n" }
    })
    .output("results")

/** The store keeps its connections to itself, so they are noted while it opens. */
async function openOnSqlite(flows, file) {
  const { sqlite } = await import("keyflow/sqlite")
  const { prepare } = DatabaseSync.prototype
  const seen = new Set()
  DatabaseSync.prototype.prepare = function (...given) {
    seen.add(this)
    return prepare.apply(this, given)
  }
  const engine = await openEngine({ flows, store: sqlite(file) })
  DatabaseSync.prototype.prepare = prepare
  const synchronous = () =>
    [...seen]
      .filter((connection) => connection.isOpen && connection.location()?.endsWith("runs.db"))
      .map((connection) => connection.prepare("PRAGMA synchronous").get().synchronous)
  return { engine, synchronous }
}

async function openOnPostgres(flows, url, asRunner) {
  const store = asRunner
    ? (await import("keyflow/cluster")).cluster(url, { runner: `127.0.0.1:${await freePort()}` })
    : (await import("keyflow/postgres")).postgres(url)
  return { engine: await openEngine({ flows, store }) }
}

export async function open({ shape, size, concurrency, store, location, asRunner }) {
  const subject = shape === "chain" ? chainOf(size) : mapOf(concurrency)
  if (store === "memory") return { run: (input) => runPromise(subject, input) }
  const { engine, synchronous } =
    store === "sqlite" ? await openOnSqlite([subject], location) : await openOnPostgres([subject], location, asRunner)
  return { run: async (input) => (await engine.settled(await engine.start(subject, input))).output, synchronous }
}
