// Whether an engine on SQLite slows down or grows as its store fills: npm run example -- test/bench/stored-runs.ts
import assert from "node:assert/strict"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { setTimeout as pause } from "node:timers/promises"
import { setFlagsFromString } from "node:v8"
import { runInNewContext } from "node:vm"
import * as S from "effect/Schema"
import { approval, flow, openEngine } from "keyflow"
import { sqlite } from "keyflow/sqlite"
import { duration, megabytes, table } from "./format.ts"
import { medianMillis } from "./median.ts"

setFlagsFromString("--expose-gc")
const collectGarbage = runInNewContext("gc")

const gate = approval("gate", { writes: { ok: S.Boolean } })
const gated = flow("gated").node(gate).output()

const folder = mkdtempSync(join(tmpdir(), "keyflow-bench-"))
const open = () => openEngine({ flows: [gated], store: sqlite(join(folder, "runs.db")) })
const engine = await open()
const pausedRun = async () => (await engine.settled(await engine.start(gated, {}))).id
const thousandPaused = () => Promise.all(Array.from({ length: 1000 }, pausedRun))

const operations = async (label) => {
  const ids = await thousandPaused()
  const answer = await medianMillis(201, async () => {
    const id = ids.pop()
    await engine.answer(id, gate, { ok: true })
    assert.equal((await engine.settled(id)).status, "completed")
  })
  const list = await medianMillis(201, () => engine.list({ status: "paused" }))
  const startUp = await medianMillis(21, async () => (await open()).close())
  collectGarbage()
  const heap = process.memoryUsage().heapUsed
  await pause(1000)
  const before = process.cpuUsage()
  await pause(2000)
  const { user, system } = process.cpuUsage(before)
  return {
    "Stored runs": label,
    Answer: duration(answer),
    List: duration(list),
    "Open and close": duration(startUp),
    "CPU an idle second": duration((user + system) / 2000),
    Heap: megabytes(heap)
  }
}

const few = await operations("1,000")
for (let round = 0; round < 98; round++) await thousandPaused()
console.log(table([few, await operations("100,000")]))
await engine.close()
rmSync(folder, { recursive: true })
