import { describe, expect, it } from "@effect/vitest"
import { Clock, Context, Data, Effect, Layer, Schedule, Schema as S } from "effect"
import { flow, node, permanent, run, runPromise } from "../../src/index.ts"
import { boom, observed, rejection, runFor, turn, untilAborted } from "../support/running.ts"

class Down extends Data.TaggedError("Down") {}
const only = (definition) => flow("f").node("n", definition).output()
const failingAt = (times) => () =>
  Effect.flatMap(Clock.currentTimeMillis, (now) => (times.push(now), Effect.fail(new Down())))

describe("errors", () => {
  it("of a node's own Effect pass through unchanged", async () => {
    const error = new Down()
    const failing = flow("outer")
      .node(only({ run: () => Effect.fail(error) }))
      .output()
    expect(await rejection(runPromise(failing, {}))).toBe(error)
    expect(await Effect.runPromise(Effect.catchTag(run(failing, {}), "Down", () => Effect.succeed("caught")))).toBe(
      "caught"
    )
  })

  it("with no message are described by their plain fields alone", async () => {
    const error = new Down({ status: 503, request: { token: "hunter2" } })
    const { events } = await observed(only({ run: () => Effect.fail(error) }))
    expect(events.at(-1).error).toEqual({ _tag: "Down", message: 'Down {"status":503}', path: "n" })
  })

  const cause = new Error("why")
  it.each([
    [
      "a throw",
      () => {
        throw cause
      }
    ],
    ["a rejection", () => Promise.reject(cause)],
    ["a defect", () => Effect.die(cause)]
  ])("become NodeFailed from %s", async (_, work) => {
    expect(await rejection(runPromise(only({ run: work }), {}))).toMatchObject({ _tag: "NodeFailed", path: "n", cause })
  })

  it("come from an Effect that an async function returns, or that interrupts itself", async () => {
    await expect(runPromise(only({ run: async () => Effect.fail(new Down()) }), {})).rejects.toMatchObject({
      _tag: "Down"
    })
    await expect(runPromise(only({ run: () => Effect.interrupt }), {})).rejects.toMatchObject({ _tag: "NodeFailed" })
  })
})

it("services reach a node from a Layer", async () => {
  class Greeting extends Context.Service()("Greeting") {}
  const greeting = flow("f")
    .node("n", { writes: { text: S.String }, run: () => Greeting.useSync((text) => ({ text })) })
    .output("text")
  expect(await runPromise(greeting, {}, { services: Layer.succeed(Greeting, "hi") })).toEqual({ text: "hi" })
})

describe("retry", () => {
  it.effect("pauses about 1 s, 2 s and 4 s by default", () =>
    Effect.gen(function* () {
      const times = []
      const result = yield* runFor("1 minute", only({ retry: { times: 3 }, run: failingAt(times) }))
      expect(result.failure._tag).toBe("Down")
      const ratios = times.slice(1).map((time, index) => (time - times[index]) / (1000 * 2 ** index))
      expect(ratios).toHaveLength(3)
      for (const ratio of ratios) expect(Math.abs(ratio - 1)).toBeLessThanOrEqual(0.201)
    })
  )

  it.effect("follows a fixed delay or a Schedule", () =>
    Effect.gen(function* () {
      const [fixed, scheduled] = [[], []]
      yield* runFor(1000, only({ retry: { times: 2, delay: 50 }, run: failingAt(fixed) }))
      yield* runFor(
        1000,
        only({ retry: Schedule.max([Schedule.exponential(10, 3), Schedule.recurs(3)]), run: failingAt(scheduled) })
      )
      expect([fixed, scheduled]).toEqual([
        [0, 50, 100],
        [1000, 1010, 1040, 1130]
      ])
    })
  )

  it.effect("stays away for as long as an error's retryAfter asks", () =>
    Effect.gen(function* () {
      const times = []
      const work = () => Effect.mapError(failingAt(times)(), () => new Down({ retryAfter: 500 }))
      yield* runFor(1000, only({ retry: { times: 1, delay: 50 }, run: work }))
      expect(times).toEqual([0, 500])
    })
  )

  it("stops when `while` says so", async () => {
    const retry = { times: 9, delay: 0, while: (error) => error.cause.message !== "3" }
    const { error, ofType } = await observed(only({ retry, run: (_, step) => boom(String(step.attempt)) }))
    expect(error.cause.message).toBe("3")
    expect(ofType("attempt.failed").map((event) => event.retryIn)).toEqual([0, 0, undefined])
  })

  it.each([
    ["thrown", () => Promise.reject(permanent(new Error("404")))],
    ["typed", () => Effect.fail(permanent(new Down()))]
  ])("never repeats a %s permanent error, through subflows too", async (_, work) => {
    const retry = { times: 3, delay: 0 }
    const { paths } = await observed(
      flow("outer")
        .node(only({ retry, run: work }).with({ retry }))
        .output()
    )
    expect(paths("attempt.started")).toEqual(["f", "f/n"])
  })

  it("applies to a complaint from validate", async () => {
    const counting = flow("f", { input: { least: S.Number } })
      .node("n", {
        reads: ["least"],
        writes: { n: S.Number },
        retry: { times: 2, delay: 0 },
        validate: ({ n }, { least }) => (n < least ? "too small" : undefined),
        run: (_, step) => ({ n: step.attempt })
      })
      .output("n")
    expect(await runPromise(counting, { least: 3 })).toEqual({ n: 3 })
    await expect(runPromise(counting, { least: 4 })).rejects.toMatchObject({
      _tag: "InvalidWrite",
      complaint: "too small"
    })
  })

  it("of a subflow goes on from the failed step, and repeats no choice, skip, item or round", async () => {
    const calls = []
    const note = (name, value) => () => (calls.push(name), value)
    const flaky = node("flaky", {
      reads: { item: S.Number },
      writes: { out: S.Number },
      retry: { times: 1, delay: 0 },
      run: ({ item }, { attempt }) => (
        calls.push(`${item}.${attempt}`),
        item === 2 && attempt < 4 ? boom() : { out: item }
      )
    })
    const inner = flow("inner", { input: { items: S.Array(S.Number) } })
      .node("skipped", { skipIf: note("skipIf", true), run: () => boom() })
      .node("fell", {
        writes: { day: S.Date },
        run: note("fell", {}),
        fallback: note("fallback", { day: new Date(1) })
      })
      .loop("once", {
        max: 2,
        onLimit: "fail",
        until: "done",
        body: (round) => round.node("n", { writes: { done: S.Boolean }, run: note("round", { done: true }) })
      })
      .branch("pick", {
        reads: [],
        choose: note("choose", "a"),
        arms: {
          a: (arm) =>
            arm.map("each", {
              over: "items",
              as: "item",
              concurrency: 1,
              body: (each) => each.node(flaky),
              collect: { outs: "out" }
            })
        }
      })
      .output("outs", "day")
    const outer = flow("outer", { input: { items: S.Array(S.Number) } })
      .node(inner.with({ retry: { times: 1, delay: 0 } }))
      .output("outs", "day")
    expect(await runPromise(outer, { items: [1, 2, 3] })).toEqual({ outs: [1, 2, 3], day: new Date(1) })
    expect(calls).toEqual(["skipIf", "fell", "fallback", "round", "choose", "1.1", "2.1", "2.2", "2.3", "2.4", "3.1"])
  })

  it("of a subflow tries a node again whose fallback failed as well", async () => {
    const inner = only({ run: (_, step) => (step.attempt === 1 ? boom() : undefined), fallback: () => boom() })
    const { error, paths } = await observed(
      flow("outer")
        .node(inner.with({ retry: { times: 1, delay: 0 } }))
        .output()
    )
    expect(error).toBeUndefined()
    expect(paths("attempt.started")).toEqual(["f", "f/n", "f/n:fallback", "f", "f/n"])
  })
})

describe("timeout", () => {
  it.effect("is five minutes for each attempt by default, and aborts the signal", () =>
    Effect.gen(function* () {
      const reasons = []
      const hanging = only({
        retry: { times: 1, delay: 0 },
        run: (_, { signal }) => untilAborted(signal).catch((reason) => void reasons.push(reason._tag))
      })
      const result = yield* runFor("10 minutes", hanging)
      yield* Effect.promise(turn)
      expect(result.failure).toMatchObject({ _tag: "NodeTimeout", path: "n", timeout: 300_000 })
      expect(reasons).toEqual(["NodeTimeout", "NodeTimeout"])
    })
  )

  it.effect("interrupts an Effect, and each parallel node has its own", () =>
    Effect.gen(function* () {
      const stopped = []
      const hang = (timeout) => (arm) =>
        arm.node("n", {
          timeout,
          onFailure: "skip",
          run: () =>
            Effect.onInterrupt(Effect.never, () => Effect.map(Clock.currentTimeMillis, (now) => stopped.push(now)))
        })
      yield* runFor(
        100,
        flow("f")
          .parallel("all", { arms: { a: hang(70), b: hang(20), c: hang(40) } })
          .output()
      )
      expect(stopped).toEqual([20, 40, 70])
    })
  )

  it.effect("does not bound a subflow unless it is given one", () =>
    Effect.gen(function* () {
      const nap = { run: () => Effect.sleep("4 minutes") }
      const slow = flow("slow").node("a", nap).node("b", nap).output()
      expect((yield* runFor("1 hour", flow("f").node(slow).output()))._tag).toBe("Success")
      const bounded = yield* runFor(
        "1 hour",
        flow("f")
          .node(slow.with({ timeout: "6 minutes" }))
          .output()
      )
      expect(bounded.failure).toMatchObject({ _tag: "NodeTimeout", path: "slow" })
    })
  )

  it("discards a late result and its chunks", async () => {
    const late = Promise.withResolvers()
    const work = async (_, step) => {
      if (step.attempt === 1) await late.promise
      else await (late.resolve(), turn())
      step.emit(step.attempt)
      return { from: step.attempt }
    }
    const racing = flow("f")
      .node("n", { writes: { from: S.Number }, timeout: 200, retry: { times: 5, delay: 0 }, run: work })
      .output("from")
    const { output, ofType } = await observed(racing)
    expect(output.from).toBeGreaterThan(1)
    expect(ofType("chunk").map((event) => event.chunk)).not.toContain(1)
  })
})

describe("fallback and skip", () => {
  const priced = (options) =>
    flow("f", { input: { sku: S.String } }).node("price", {
      reads: ["sku"],
      writes: { price: S.Number },
      run: () => Effect.fail(new Down()),
      ...options
    })

  it("a function gets the input and the error once retries are spent", async () => {
    const fallback = ({ sku }, error) => ({ price: sku.length + error._tag.length })
    const { output, paths, ofType } = await observed(
      priced({ fallback, retry: { times: 1, delay: 0 } }).output("price"),
      { sku: "abc" }
    )
    expect(output).toEqual({ price: 7 })
    expect(paths("attempt.started")).toEqual(["price", "price", "price:fallback"])
    expect(ofType("node.completed").at(-1)).toMatchObject({ path: "price", via: "fallback" })
  })

  it("a node or a flow stands in, under the failed node's renames", async () => {
    const guess = node("guess", {
      reads: { code: S.String },
      writes: { cost: S.Number },
      run: ({ code }) => ({ cost: code.length })
    })
    const fitted = guess.with({ reads: { code: "sku" }, writes: { cost: "price" } })
    for (const fallback of [
      fitted,
      flow("spare", { input: { sku: S.String } })
        .node(fitted)
        .output("price")
    ]) {
      const price = node("price", {
        reads: { sku: S.String },
        writes: { price: S.Number },
        run: () => boom(),
        fallback
      })
      const shop = flow("f", { input: { id: S.String } })
        .node(price.with({ reads: { sku: "id" }, writes: { price: "sum" } }))
        .output("sum")
      expect(await runPromise(shop, { id: "abcd" })).toEqual({ sum: 4 })
    }
  })

  it("handles only the errors that it names, thrown ones included", async () => {
    const on = (tags, options) =>
      runPromise(priced({ fallback: { on: tags, use: () => ({ price: 0 }) }, ...options }).output("price"), { sku: "" })
    expect(await on(["Down"])).toEqual({ price: 0 })
    expect(await on(["Down"], { run: () => Promise.reject(new Down()) })).toEqual({ price: 0 })
    await expect(on(["NodeTimeout"])).rejects.toMatchObject({ _tag: "Down" })
  })

  it("is held to the node's schemas and validate", async () => {
    const giving = (price) =>
      runPromise(
        priced({
          fallback: () => ({ price }),
          validate: (writes) => (writes.price < 0 ? "negative" : undefined)
        }).output("price"),
        { sku: "" }
      )
    await expect(giving("free")).rejects.toMatchObject({ _tag: "InvalidWrite", path: "price:fallback", key: "price" })
    await expect(giving(-1)).rejects.toMatchObject({ complaint: "negative" })
  })

  it("a skip writes the last error and nothing else", async () => {
    const skipping = priced({ fallback: () => boom("too"), onFailure: "skip", errorInto: "why" }).output(
      "price?",
      "why?"
    )
    expect(await runPromise(skipping, { sku: "" })).toStrictEqual({
      why: { _tag: "NodeFailed", path: "price:fallback", message: '"price:fallback" failed: too' }
    })
  })

  it.each(["skipIf", "validate"])("an async %s is an error, not an answer", async (option) => {
    await expect(runPromise(only({ [option]: async () => undefined, run: () => {} }), {})).rejects.toThrow(
      `failed in ${option}`
    )
  })
})
