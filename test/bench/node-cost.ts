// What a trivial node costs in memory with every default on, and whether a map's time grows in line with its size.
import { Schema as S } from "effect"
import { flow, runPromise } from "../../src/index.ts"
import { medianMillis } from "./median.ts"

const increment = { reads: ["n"], writes: { n: S.Number }, run: async ({ n }) => ({ n: n + 1 }) }

let builder = flow("chain", { input: { n: S.Number } })
for (let index = 0; index < 100; index++) builder = builder.node(`n${index}`, increment)
const chain = builder.output("n")
const perRun = await medianMillis(2001, async () => {
  if ((await runPromise(chain, { n: 0 })).n !== 100) throw new Error("Wrong result")
})
console.log(`chain of 100 async nodes: ${(perRun * 10).toFixed(1)} µs a node`)

const map = flow("map", { input: { items: S.Array(S.Number) } })
  .map("each", { over: "items", as: "n", body: (each) => each.node("add", increment), collect: { results: "n" } })
  .output("results")
for (const length of [10_000, 100_000, 1_000_000]) {
  const items = Array.from({ length }, (_, index) => index)
  const millis = await medianMillis(3, async () => {
    if ((await runPromise(map, { items })).results.at(-1) !== length) throw new Error("Wrong result")
  })
  console.log(`map of ${length} items: ${((millis * 1000) / length).toFixed(1)} µs an item`)
}
