import { inspect } from "node:util"
import { createOpenAICompatible } from "@ai-sdk/openai-compatible"
import { wrapLanguageModel } from "ai"
import { Effect, Fiber, Layer, Schema as S, Tracer } from "effect"
import { TestClock } from "effect/testing"
import { describe, expect, it } from "vitest"
import { model } from "../../src/ai/index.ts"
import { flow, run } from "../../src/index.ts"
import { observed, turn } from "../support/running.ts"
import { alone, apiError, atOnce, good, input, play, serve, titler } from "./support.ts"

const text = '{"title":"Tides"}'
const events = (...chunks) => ({
  status: 200,
  headers: { "content-type": "text/event-stream" },
  body: chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join("")
})
const saying = { choices: [{ delta: { content: text } }] }

/** Runs on a test clock, which jumps over each pause before a retry. */
const withoutPauses = async (subject, server) => {
  const pauses = []
  return Effect.gen(function* () {
    const onEvent = (event) => event.retryIn && pauses.push(event.retryIn)
    const fiber = yield* Effect.forkChild(Effect.result(run(subject, input, { onEvent })))
    for (let passed = 0; fiber.pollUnsafe() === undefined; yield* Effect.promise(turn)) {
      if (passed < pauses.length) yield* TestClock.adjust(Math.ceil(pauses[passed++]))
    }
    const { success, failure } = yield* Fiber.join(fiber)
    return { output: success, error: failure, pauses }
  }).pipe(Effect.provide([model(server.model), TestClock.layer()]), Effect.runPromise)
}

describe.each([true, false])("with stream: %s", (stream) => {
  it.each([
    ["ReplyTruncated", { text, finishReason: "length" }],
    ["ModelRefused", { refusal: "I cannot help." }],
    ["ModelRefused", { text, finishReason: "content_filter" }],
    ["BadModelRequest", { status: 400 }],
    ["BadModelRequest", { status: 404, body: "no such model" }],
    ["BadApiKey", { status: 401 }],
    ["BadApiKey", { status: 403 }],
    ["QuotaExhausted", apiError(429, "You exceeded your current quota", "insufficient_quota")],
    ["QuotaExhausted", { status: 402 }]
  ])("%s is not retried, for %j", async (_tag, reply) => {
    const { error, requests } = await play(() => reply, titler({ text: true }), { stream })
    expect(error).toMatchObject({ _tag, path: "title" })
    expect(requests).toHaveLength(1)
  })

  it.each([
    ["ReplyBrokeOff", { text, breakOff: true }],
    ["ReplyBrokeOff", { text, finishReason: "abort" }],
    ["RateLimited", { status: 429 }],
    ["ModelServerError", { status: 502, body: "<html>Bad gateway</html>" }]
  ])("%s is the error for %j", async (_tag, reply) => {
    const { error, requests } = await play(() => reply, titler({ retry: atOnce }), { stream })
    expect(error._tag).toBe(_tag)
    expect(requests).toHaveLength(4)
  })

  it("closes the connection when the run is cancelled", async () => {
    const controller = new AbortController()
    const server = await serve(() => {
      if (!stream) controller.abort()
      return { text, hang: true }
    })
    const onEvent = (event) => event.type === "chunk" && controller.abort()
    const options = { services: model(server.model, { stream }), signal: controller.signal, onEvent }
    expect((await observed(alone(titler()), input, options)).error._tag).toBe("Cancelled")
    await server.requests[0].closed
  })

  it("fails after 60 seconds of silence, and closes the connection", async () => {
    const heard = Promise.withResolvers()
    const server = await serve(() => {
      if (!stream) heard.resolve()
      return { chunks: ["{"], hang: true }
    })
    const onEvent = (event) => event.type === "chunk" && heard.resolve()
    const ending = Effect.gen(function* () {
      const fiber = yield* Effect.forkChild(
        Effect.flip(run(alone(titler({ retry: { times: 0 } })), input, { onEvent }))
      )
      yield* Effect.promise(() => heard.promise.then(turn))
      yield* TestClock.adjust("59 seconds")
      expect(fiber.pollUnsafe()).toBeUndefined()
      yield* TestClock.adjust("1 second")
      return yield* Fiber.join(fiber)
    }).pipe(Effect.provide([model(server.model, { stream }), TestClock.layer()]))
    expect(await Effect.runPromise(ending)).toMatchObject({ _tag: "ModelSilent", silence: 60_000 })
    await server.requests[0].closed
  })
})

it.each([
  ["just ends", events(saying), "ReplyBrokeOff"],
  ["reports an error", events(saying, { error: { message: "Overloaded" } }), "ReplyBrokeOff"],
  ["reports a rate limit", events(saying, { error: { message: "Slow down", code: 429 } }), "RateLimited"]
])("never takes a stream that %s for a success", async (_, reply, tag) => {
  expect((await play([reply], titler({ retry: { times: 0 } }))).error._tag).toBe(tag)
})

describe("retries", () => {
  it("are three by default, with back-off, for each transient fault", async () => {
    const server = await serve([{ status: 429 }, { status: 500 }, { text, breakOff: true }, { status: 503 }, good])
    const { error, pauses } = await withoutPauses(alone(titler()), server)
    expect(error).toMatchObject({ _tag: "ModelServerError", status: 503 })
    expect(pauses.map((pause) => Math.round(Math.log2(pause / 1000)) + 1)).toEqual([1, 2, 3])
  })

  it.each([
    [{ "retry-after": "20" }, 20_000],
    [{ "retry-after": "20", "retry-after-ms": "19500" }, 19_500],
    [{ "retry-after": new Date(30_000).toUTCString() }, 30_000]
  ])("honour %j", async (headers, pause) => {
    const server = await serve([{ status: 429, headers }, good])
    expect(await withoutPauses(alone(titler()), server)).toMatchObject({ output: { title: "Tides" }, pauses: [pause] })
  })

  it("cover a server that is down", async () => {
    const server = await serve([])
    await server.close()
    const { error, pauses } = await withoutPauses(alone(titler()), server)
    expect(error).toMatchObject({ _tag: "ModelUnreachable", message: expect.stringContaining("ECONNREFUSED") })
    expect(pauses).toHaveLength(3)
  })

  it.each([
    [500, 4],
    [401, 1]
  ])("do not multiply through a retried subflow, at status %i", async (status, calls) => {
    const server = await serve(() => ({ status }))
    const outer = flow("outer", { input: { article: S.String, hidden: S.String } })
      .node(alone(titler()).with({ retry: atOnce }))
      .output("title")
    expect((await withoutPauses(outer, server)).error.status).toBe(status)
    expect(server.requests).toHaveLength(calls)
  })

  it("do not multiply repairs through a retried subflow", async () => {
    const server = await serve(() => "No JSON here.")
    const outer = flow("outer", { input: { article: S.String, hidden: S.String } })
      .node(alone(titler()).with({ retry: atOnce }))
      .output("title")
    expect((await withoutPauses(outer, server)).error._tag).toBe("InvalidReply")
    expect(server.requests).toHaveLength(2)
  })

  it("give way to a second model as the fallback", async () => {
    const second = await serve([good])
    const fallback = { on: ["ModelRefused"], use: titler({ model: second.model }) }
    expect((await play([{ refusal: "No." }], titler({ fallback }))).output).toEqual({ title: "Tides" })
    expect((await play([{ status: 400 }], titler({ fallback }))).error._tag).toBe("BadModelRequest")
    expect(second.requests).toHaveLength(1)
  })
})

describe("the API key", () => {
  const echoes = (key) => [
    apiError(401, `Incorrect: ${key}`),
    apiError(400, `Cannot use ${key} here`, key),
    { status: 500, headers: { "x-echo": key }, body: `Failed for ${key}` },
    events(saying, { error: { message: `Revoked ${key}` } })
  ]

  it.each([
    ["a short one", "hunter", (object) => object],
    [
      "that of a wrapped model",
      "sk-proj-Zx81aQ77bbN0pLm4",
      (object) => wrapLanguageModel({ model: object, middleware: {} })
    ]
  ])("is struck from errors and spans: %s", async (_, apiKey, wrap) => {
    for (const reply of echoes(apiKey)) {
      const server = await serve([reply])
      const spans = []
      const tracer = Tracer.make({ span: (options) => spans[spans.push(new Tracer.NativeSpan(options)) - 1] })
      const own = wrap(createOpenAICompatible({ name: "own", baseURL: server.url, apiKey })("m"))
      const subject = alone(titler({ model: own, retry: { times: 0 } }))
      const result = await observed(subject, input, { services: Layer.succeed(Tracer.Tracer, tracer) })
      expect(result.error.path).toBe("title")
      expect(server.requests[0].headers.authorization).toBe(`Bearer ${apiKey}`)
      const shown = [
        result.error,
        result.events,
        spans.map(({ attributes, status, events }) => [attributes, status, events])
      ]
      expect(inspect(shown, { depth: 12, showHidden: true })).not.toContain(apiKey)
    }
  })

  it("hides a key with any scheme, and one that begins with another", async () => {
    const server = await serve([apiError(400, "Neither plum nor plumtart will do.")])
    const headers = { authorization: "Token plum", "x-api-key": "plumtart" }
    const own = createOpenAICompatible({ name: "own", baseURL: server.url, headers })("m")
    const { error } = await observed(alone(titler({ model: own })), input)
    expect(error.message).toContain("Neither [hidden] nor [hidden] will do.")
  })

  it("leaves the rest of the server's explanation, on one line", async () => {
    const { error } = await play([apiError(400, "Use 'max_completion_tokens'\n\u001b[2Jinstead.")])
    expect(error.message).toBe(`"title" had its request refused (HTTP 400): Use 'max_completion_tokens' [2Jinstead.`)
  })
})
