// What durable runs cost on SQLite with every default on, and whether that changes as the store fills.
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { Schema as S } from "effect"
import { approval, flow, openEngine } from "../../src/index.ts"
import { sqlite } from "../../src/stores/sqlite/index.ts"
import { medianMillis } from "./median.ts"

const increment = { reads: ["n"], writes: { n: S.Number }, run: async ({ n }) => ({ n: n + 1 }) }
const chainOf = (length) => {
  let builder = flow(`chain${length}`, { input: { n: S.Number } })
  for (let index = 0; index < length; index++) builder = builder.node(`n${index}`, increment)
  return builder.output("n")
}
const gate = approval("gate", { writes: { ok: S.Boolean } })
const [long, short, gated] = [chainOf(100), chainOf(10), flow("gated").node(gate).output()]

const folder = mkdtempSync(join(tmpdir(), "keyflow-bench-"))
const open = () => openEngine({ flows: [long, short, gated], store: sqlite(join(folder, "runs.db")) })
const engine = await open()
const expectEnd = async (subject, n) => {
  const { output } = await engine.settled(await engine.start(subject, { n: 0 }))
  if (output.n !== n) throw new Error("Wrong result")
}
const pause = async () => (await engine.settled(await engine.start(gated, {}))).id
const thousand = (work) => Promise.all(Array.from({ length: 1000 }, work))

const operations = async (label) => {
  const ids = await thousand(pause)
  const answer = await medianMillis(201, async () => {
    const id = ids.pop()
    await engine.answer(id, gate, { ok: true })
    await engine.settled(id)
  })
  const list = await medianMillis(201, () => engine.list({ status: "paused" }))
  const startUp = await medianMillis(21, async () => (await open()).close())
  globalThis.gc?.()
  const heap = process.memoryUsage().heapUsed / 2 ** 20
  console.log(
    `${label}: answer ${answer.toFixed(2)} ms, list ${list.toFixed(2)} ms, open ${startUp.toFixed(2)} ms, heap ${heap.toFixed(0)} MB`
  )
}

console.log(`chain of 100 nodes: ${((await medianMillis(41, () => expectEnd(long, 100))) / 100).toFixed(3)} ms a node`)
const perThousand = await medianMillis(5, () => thousand(() => expectEnd(short, 10)))
console.log(`1,000 ten-node runs at once: ${(1e6 / perThousand).toFixed(0)} runs a second`)
if (process.argv.includes("--fill")) {
  await operations("about 6,000 stored runs")
  for (let round = 0; round < 100; round++) await thousand(pause)
  await operations("100,000 more, all paused")
}
await engine.close()
rmSync(folder, { recursive: true })
