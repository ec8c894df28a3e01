import { Effect, Fiber, Schema as S } from "effect"
import { TestClock } from "effect/testing"
import * as fc from "fast-check"
import { expect, it } from "vitest"
import { ElementScanner } from "../../src/ai/elements.ts"
import { model } from "../../src/ai/index.ts"
import { flow, run } from "../../src/index.ts"
import { observed, turn } from "../support/running.ts"
import { atOnce, input, play, serve, titler } from "./support.ts"

const pipeline = (work, item = S.String, options = {}) =>
  flow("f", { input: { article: S.String, hidden: S.String } })
    .node(titler({ writes: { items: S.Array(item) }, ...options }))
    .map("each", {
      over: "items",
      as: "item",
      stream: true,
      concurrency: 1,
      body: (each) =>
        each.node("work", {
          reads: ["item"],
          writes: { done: item },
          run: async (reads) => (await work(reads.item), { done: reads.item })
        }),
      collect: { all: "done" }
    })
    .output("all")

it("emits text as it comes, each chunk with its path and attempt", async () => {
  const script = [{ chunks: ["Ti"], breakOff: true }, { chunks: ["Ti", "des"] }]
  const { ofType } = await play(script, titler({ text: true, retry: atOnce }))
  expect(ofType("chunk").map(({ model }) => model)).toEqual([true, true, true])
  expect(ofType("chunk").map(({ path, attempt, chunk }) => [path, attempt, chunk])).toEqual([
    ["title", 1, "Ti"],
    ["title", 2, "Ti"],
    ["title", 2, "des"]
  ])
})

it("starts on an element, decoded, before the model writes the next", async () => {
  const first = Promise.withResolvers()
  async function* chunks() {
    yield '```json\n{"items":[{"at":"2026-01-01T00:00:00Z","by":null}'
    await first.promise
    yield "]}\n```"
  }
  const server = await serve([{ chunks: chunks() }])
  const seen = []
  const subject = pipeline(
    (item) => first.resolve(seen.push(item)),
    S.Struct({ at: S.Date, by: S.optionalKey(S.String) })
  )
  const { output } = await observed(subject, input, { services: model(server.model) })
  expect(seen).toStrictEqual([{ at: new Date("2026-01-01") }])
  expect(output).toEqual({ all: seen })
})

it.each([
  ["a retry", { chunks: ['{"items":["a",', '"b",'], breakOff: true }],
  ["a repair", '{"items":["a","b",3,"x"]}']
])("works no element twice across %s", async (_, first) => {
  const server = await serve([first, { json: { items: ["a", "b", "c"] } }])
  const seen = []
  const subject = pipeline((item) => seen.push(item), S.String, { retry: atOnce })
  expect((await observed(subject, input, { services: model(server.model) })).output).toEqual({ all: ["a", "b", "c"] })
  expect(seen).toEqual(["a", "b", "c"])
})

it("does not count a wait for the map as silence", async () => {
  const [started, release] = [Promise.withResolvers(), Promise.withResolvers()]
  const items = Array.from({ length: 40 }, (_, index) => `item ${index}`)
  const server = await serve([{ chunks: [JSON.stringify({ items })] }])
  const subject = pipeline(() => (started.resolve(), release.promise), S.String, { retry: { times: 0 } })
  const completed = []
  const onEvent = (event) => event.type === "node.completed" && completed.push(event.path)
  const output = await Effect.gen(function* () {
    const fiber = yield* Effect.forkChild(run(subject, input, { onEvent }))
    yield* Effect.promise(() => started.promise.then(() => server.requests[0].closed).then(turn))
    yield* TestClock.adjust("2 minutes")
    expect(completed).toEqual([])
    release.resolve()
    return yield* Fiber.join(fiber)
  }).pipe(Effect.provide([model(server.model), TestClock.layer()]), Effect.runPromise)
  expect(output).toEqual({ all: items })
})

it("finds the same elements however the reply is cut", async () => {
  const lead = fc.constantFrom("", "For {x}:\n```json\n", '<think>{"items":[0]}</think>', '{"other":["items"]} ')
  const property = fc.property(
    lead,
    fc.jsonValue(),
    fc.array(fc.jsonValue()),
    fc.nat(2),
    fc.integer({ min: 1, max: 9 }),
    (before, other, items, indent, size) => {
      const reply =
        before + JSON.stringify({ name: "items", other: { items: [other] }, items, after: [1] }, null, indent)
      const scanner = new ElementScanner("items")
      const found = reply.match(new RegExp(`[^]{1,${size}}`, "g")).flatMap((piece) => scanner.push(piece))
      expect(found.map((text) => JSON.parse(text))).toEqual(JSON.parse(JSON.stringify(items)))
    }
  )
  await fc.assert(property, { seed: 4, numRuns: 300 })
})
