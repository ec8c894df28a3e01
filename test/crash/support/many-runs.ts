import assert from "node:assert/strict"
import { setFlagsFromString } from "node:v8"
import { runInNewContext } from "node:vm"
import * as S from "effect/Schema"
import { approval, flow, openEngine } from "../../../src/index.ts"
import { newPlace, storeAt } from "./place.ts"

setFlagsFromString("--expose-gc")
const collectGarbage = runInNewContext("gc")

const inFlight = 200
const samples = 10
/** A leak of this much for each run would add 5 MB over 100,000. */
const mostBytesARun = 50

const order = flow("order", { input: { n: S.Number, items: S.Array(S.Number) } })
  .node("reserve", { run: () => {}, compensate: () => {} })
  .map("price", {
    over: "items",
    as: "item",
    body: (each) =>
      each.node("lookUp", {
        reads: ["n", "item"],
        writes: { cost: S.Number },
        retry: { times: 1, delay: 1 },
        run: async ({ n, item }, step) => {
          step.emit(item)
          if (n % 7 === 0 && step.attempt === 1) throw new Error("Try again")
          return { cost: n * item }
        }
      }),
    collect: { costs: "cost" }
  })
  .node(
    approval("signOff", {
      reads: { n: S.Number },
      writes: { ok: S.Boolean },
      require: "ok",
      skipIf: ({ n }) => n % 10 > 2
    })
  )
  .output("costs")

/** Of ten runs, one is approved, one rejected and one cancelled. The events of some are read. */
const runOne = async (engine, n: number) => {
  const id = await engine.start(order, { n, items: [1, 2] })
  if (n % 11 === 0) for await (const event of engine.events(id)) assert.equal(event.runId, id)
  await engine.settled(id)
  if (n % 10 < 2) await engine.answer(id, "signOff", { ok: n % 10 === 0 })
  if (n % 10 === 2) await engine.cancel(id)
  const { status, output } = await engine.settled(id)
  assert.equal(status, { 1: "failed", 2: "cancelled" }[n % 10] ?? "completed")
  if (status === "completed") assert.deepEqual(output, { costs: [n, 2 * n] })
}

/** Takes `count` runs through one engine, and throws if its heap grows with them. */
export const manyRuns = async (count: number, report: (sample: object) => void) => {
  using place = newPlace()
  await using engine = await openEngine({ flows: [order], store: storeAt(place) })
  const heaps: number[] = []
  let next = 0
  for (let sample = 1; sample <= samples; sample++) {
    const [first, began] = [next, performance.now()]
    const lane = async () => {
      while (next < (count * sample) / samples) await runOne(engine, next++)
    }
    await Promise.all(Array.from({ length: inFlight }, lane))
    const runsASecond = Math.round((1000 * (next - first)) / (performance.now() - began))
    collectGarbage()
    const { heapUsed, rss } = process.memoryUsage()
    heaps.push(heapUsed)
    report({ runs: next, runsASecond, heapMB: Math.round(heapUsed / 1e5) / 10, residentMB: Math.round(rss / 1e6) })
  }
  // The first share is left out, since it includes compiling the code.
  const growth = (heaps.at(-1)! - heaps[1]) / (count * (1 - 2 / samples))
  assert(growth < mostBytesARun, `The heap grew by ${Math.round(growth)} bytes a run.`)
}
