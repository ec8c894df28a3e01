import { inspect } from "node:util"
import { Layer, Schema as S } from "effect"
import { describe, expect, it } from "vitest"
import { model } from "../../src/ai/index.ts"
import { flow } from "../../src/index.ts"
import { engines, toRest } from "../support/engines.ts"
import { observed } from "../support/running.ts"
import { alone, apiError, atOnce, good, input, play, serve, titler } from "./support.ts"

const prices = { input: 2, output: 10, cachedInput: 1 }

describe.each([true, false])("usage, with stream: %s", (stream) => {
  it("keeps cached and reasoning tokens apart, and prices them", async () => {
    const reply = { ...good, usage: { input: 1000, output: 100, cached: 400, reasoning: 30 } }
    expect((await play([reply], titler(), { prices, stream })).usage).toEqual({
      calls: 1,
      unknownCalls: 0,
      inputTokens: 1000,
      outputTokens: 100,
      cachedInputTokens: 400,
      reasoningTokens: 30,
      cost: 0.0026
    })
  })

  it("is unknown where the server omits it", async () => {
    const { usage } = await play([{ ...good, usage: null }], titler(), { prices, stream })
    expect(usage).toMatchObject({ calls: 1, unknownCalls: 1, inputTokens: null, outputTokens: null, cost: null })
  })

  it("counts calls that failed, each under its attempt", async () => {
    const script = [
      { ...good, json: {} },
      { status: 429 },
      { ...good, breakOff: true },
      { ...good, finishReason: "length" },
      good
    ]
    const { usage, ofType } = await play(script, titler({ retry: atOnce }), { stream })
    expect(usage).toMatchObject({ calls: 5, unknownCalls: 1, inputTokens: 30, outputTokens: 15, cost: null })
    expect(ofType("usage").map(({ attempt }) => attempt)).toEqual([1, 2, 3, 4, 5])
  })
})

it.each([
  [{ total_tokens: 9 }, { unknownCalls: 1, inputTokens: null, outputTokens: null }],
  [
    { prompt_tokens: 0, completion_tokens: 0 },
    { unknownCalls: 1, inputTokens: null, outputTokens: null }
  ],
  [{ prompt_tokens: 9 }, { unknownCalls: 1, inputTokens: 9, outputTokens: null, cost: null }],
  [
    { prompt_tokens: 9, completion_tokens: 2 },
    { unknownCalls: 0, cachedInputTokens: null, reasoningTokens: null }
  ],
  [{ prompt_tokens: 9, completion_tokens: 2, prompt_tokens_details: { cached_tokens: 0 } }, { cachedInputTokens: 0 }]
])("does not read a missing count as zero in %j", async (usage, expected) => {
  const body = { choices: [{ message: { role: "assistant", content: "Hi" }, finish_reason: "stop" }], usage }
  const result = await play([{ status: 200, body }], titler({ text: true }), { prices, stream: false })
  expect(result.usage).toMatchObject(expected)
})

describe("a budget", () => {
  const many = flow("many", { input: { articles: S.Array(S.String) } })
    .map("each", {
      over: "articles",
      as: "article",
      body: (each) => each.node(titler({ maxOutputTokens: 100 })),
      collect: { titles: "title" },
      concurrency: 10
    })
    .output("titles")
  const articles = Array.from({ length: 10 }, (_, index) => `article ${index}`)
  const costly = () => ({ ...good, usage: { input: 100, output: 100 } })

  it.each([{ tokens: 1000 }, { cost: 0.006 }])("of %j holds under parallel calls", async (budget) => {
    const server = await serve(costly)
    const { error, events } = await observed(many, { articles }, { services: model(server.model, { prices }), budget })
    expect(error._tag).toBe("BudgetExceeded")
    expect(server.requests.length).toBeOneOf([4, 5])
    expect(events.at(-1).usage).toMatchObject({ calls: server.requests.length, unknownCalls: 0 })
  })

  it("can be raised on resume, which pays for no finished call again", async () => {
    const server = await serve(costly)
    const { open, restart } = engines()
    const services = model(server.model, { prices })
    const stopped = await toRest(await open(many, { services }), many, { articles }, { budget: { tokens: 700 } })
    expect(stopped).toMatchObject({ status: "failed", error: { _tag: "BudgetExceeded" }, usage: { inputTokens: 300 } })
    const engine = await restart(many, { services })
    await engine.resume(stopped.id, { budget: { tokens: 5000 } })
    expect(await engine.settled(stopped.id)).toMatchObject({
      status: "completed",
      usage: { calls: 10, inputTokens: 1000 }
    })
    expect(server.requests).toHaveLength(10)
  })

  it("is blamed for a reply that it cut short, and passes the fallback by", async () => {
    const node = titler({ text: true, fallback: () => ({ title: "none" }) })
    const { error, requests } = await play(["word ".repeat(500)], node, { budget: { tokens: 100 } })
    expect(error._tag).toBe("BudgetExceeded")
    expect(requests[0].body.max_tokens).toBeLessThan(100)
  })

  it("makes no call in money without prices", async () => {
    const { error, requests } = await play([good], titler(), { budget: { cost: 1 } })
    expect(error.message).toContain("no prices")
    expect(requests).toEqual([])
  })
})

describe("on an engine", () => {
  it("a cache hit costs nothing, and another prompt, setting or model misses", async () => {
    const server = await serve(() => good)
    const { restart } = engines()
    const callsOf = async (options, services = model(server.model)) => {
      const subject = alone(titler({ cache: { ttl: "1 hour" }, ...options }))
      const run = await toRest(await restart(subject, { services }), subject, input)
      expect(run.output).toEqual({ title: "Tides" })
      return run.usage?.calls ?? 0
    }
    const other = Object.create(server.model, { modelId: { value: "other" } })
    expect([await callsOf({}), await callsOf({}), await callsOf({ model: server.model }, Layer.empty)]).toEqual([
      1, 0, 0
    ])
    for (const change of [{ prompt: () => "Other" }, { system: "Other" }, { temperature: 1 }, { model: other }]) {
      expect(await callsOf(change)).toBe(1)
    }
    expect(await callsOf({}, model(other))).toBe(0)
    expect(server.requests).toHaveLength(5)
  })

  it("a repair goes on after a restart, and the call that was cut off counts as unknown", async () => {
    const asked = Promise.withResolvers()
    const replies = [() => ({ ...good, json: { title: 7 } }), () => (asked.resolve(), { hang: true }), () => good]
    const server = await serve(() => replies.shift()())
    const [{ open, restart }, subject, services] = [engines(), alone(titler()), model(server.model)]
    const id = await (await open(subject, { services })).start(subject, input)
    await asked.promise
    const run = await (await restart(subject, { services })).settled(id)
    expect(run).toMatchObject({ output: { title: "Tides" }, usage: { calls: 3, unknownCalls: 1, inputTokens: 20 } })
    expect(server.requests[2].body.messages).toEqual(server.requests[1].body.messages)
    await server.requests[1].closed
  })

  it("a failed run keeps its usage and not the key, and is resumed with new repairs", async () => {
    const bad = { ...good, json: {} }
    const replies = [bad, undefined, bad, good]
    const server = await serve(({ headers }) => replies.shift() ?? apiError(400, `Bad: ${headers.authorization}`))
    const subject = alone(titler())
    const engine = await engines().open(subject, { services: model(server.model) })
    const failed = await toRest(engine, subject, input)
    expect(failed.error._tag).toBe("BadModelRequest")
    expect(inspect([failed, await Array.fromAsync(engine.events(failed.id))], { depth: 12 })).not.toContain(
      server.env.OPENAI_API_KEY
    )
    await engine.resume(failed.id)
    expect(await engine.settled(failed.id)).toMatchObject({ status: "completed", usage: { calls: 4, inputTokens: 30 } })
  })
})
