import { Effect, Schema as S } from "effect"
import { describe, expect, it } from "vitest"
import { flow, node, runPromise } from "../../src/index.ts"
import { boom, observed, turn, untilAborted } from "../support/running.ts"

const say = (id, key, value) => node(id, { writes: { [key]: S.String }, run: () => ({ [key]: value }) })

describe("a node", () => {
  it("gives its writes plainly, as a promise or as an Effect", async () => {
    const chain = flow("chain", { input: { a: S.Number } })
      .node("plain", { reads: ["a"], writes: { b: S.Number }, run: ({ a }) => ({ b: a + 1 }) })
      .node("promise", { reads: ["b"], writes: { c: S.Number }, run: async ({ b }) => ({ c: b * 2 }) })
      .node("effect", { reads: ["c"], writes: { d: S.Number }, run: ({ c }) => Effect.succeed({ d: c - 1 }) })
      .output("b", "d")
    expect(await runPromise(chain, { a: 1 })).toEqual({ b: 2, d: 3 })
  })

  it("is given its reads and nothing else, and leaks no undeclared write", async () => {
    let seen
    const peek = node("peek", {
      reads: { a: S.Number, extra: S.optional(S.Number) },
      run: (input) => void (seen = input)
    })
    const guarded = flow("guarded", { input: { a: S.Number, secret: S.String } })
      .node("leak", { writes: { b: S.Number }, run: () => ({ b: 1, extra: 2, a: 99 }) })
      .node(peek)
      .output("a")
    expect(await runPromise(guarded, { a: 1, secret: "x" })).toEqual({ a: 1 })
    expect(seen).toStrictEqual({ a: 1 })
  })

  it("runs under other keys with .with, and a subflow keeps its context private", async () => {
    const shout = flow("shout", { input: { text: S.String } })
      .node("inner", { reads: ["text"], writes: { temp: S.String }, run: ({ text }) => ({ temp: text.toUpperCase() }) })
      .node("bang", { reads: ["temp"], writes: { loud: S.String }, run: ({ temp }) => ({ loud: `${temp}!` }) })
      .output("loud")
    const outer = flow("outer", { input: { a: S.String, temp: S.String } })
      .node(shout.with({ id: "first", reads: { text: "a" }, writes: { loud: "b" } }))
      .node(shout.with({ id: "second", reads: { text: "b" } }))
      .output("loud", "temp")
    const { output, paths } = await observed(outer, { a: "hi", temp: "mine" })
    expect(output).toEqual({ loud: "HI!!", temp: "mine" })
    expect(paths("node.started")).toEqual([
      "first",
      "first/inner",
      "first/bang",
      "second",
      "second/inner",
      "second/bang"
    ])
  })

  it("keeps the old value when a rewrite is skipped, and loses it when an optional rewrite gives none", async () => {
    const rewrites = flow("rewrites", { input: { a: S.String, b: S.optional(S.String) } })
      .node("skipped", { reads: ["a"], writes: { a: S.String }, skipIf: () => true, run: () => ({ a: "new" }) })
      .node("cleared", { reads: ["b?"], writes: { b: S.optional(S.String) }, run: () => ({ b: undefined }) })
      .output("a", "b?")
    expect(await runPromise(rewrites, { a: "old", b: "old" })).toStrictEqual({ a: "old" })
  })

  it("has an idempotency key that holds across retries and differs by run and path", async () => {
    const keys = []
    const note = (_, { idempotencyKey, attempt }) => (keys.push(idempotencyKey), attempt === 1 ? boom() : undefined)
    const twice = flow("twice")
      .node("a", { run: note, retry: { times: 1, delay: 0 } })
      .node("日本", { run: note, retry: { times: 1, delay: 0 } })
      .output()
    await runPromise(twice, {}, { runId: "same" })
    await runPromise(twice, {}, { runId: "same" })
    expect(keys).toEqual([...new Set(keys)].flatMap((key) => [key, key]))
    expect(keys).toHaveLength(8)
    expect(keys[2]).toMatch(/^[0-9a-f-]{36}$/)
  })

  it("may use keys that every object inherits", async () => {
    const odd = flow("odd", { input: { constructor: S.optional(S.String) } })
      .node("a", { writes: { toString: S.optional(S.String) }, run: () => ({}) })
      .output("constructor?", "toString?")
    expect(Object.keys(await runPromise(odd, {}))).toEqual([])
  })
})

describe("a branch", () => {
  const order = S.Union([
    S.Struct({ status: S.Literal("paid"), sum: S.Number }),
    S.Struct({ status: S.Literal("a/b[1]") })
  ])
  const routed = flow("routed", { input: { order, note: S.optional(S.String), urgent: S.Boolean } })
    .branch("status", {
      on: "order.status",
      arms: { paid: (arm) => arm.node(say("n", "s", "paid")), "a/b[1]": (arm) => arm.node(say("n", "s", "odd")) }
    })
    .branch("noted", {
      on: "note?",
      arms: { present: (arm) => arm, absent: (arm) => arm.node(say("fill", "note", "none")) }
    })
    .branch("hurry", { on: "urgent", arms: { true: (arm) => arm.node(say("n", "u", "now")) }, otherwise: (arm) => arm })
    .output("s", "note", "u?")

  it("runs exactly one arm, by discriminant, presence or boolean", async () => {
    const first = await observed(routed, { order: { status: "paid", sum: 1 }, urgent: true })
    expect(first.output).toStrictEqual({ s: "paid", note: "none", u: "now" })
    const second = await observed(routed, { order: { status: "a/b[1]" }, note: "", urgent: false })
    expect(second.output).toStrictEqual({ s: "odd", note: "" })
    expect(second.paths("attempt.started")).toEqual(["status/a%2Fb%5B1%5D/n"])
    expect(second.ofType("node.completed").at(-1).arm).toBe("otherwise")
  })

  it("ends or fails the flow early, from inside a loop too, but only its own flow", async () => {
    const inner = flow("inner", { input: { way: S.Literals(["end", "fail"]) } })
      .node(say("first", "said", "early"))
      .loop("again", {
        max: 3,
        onLimit: "fail",
        until: "done",
        body: (round) =>
          round
            .node("judge", { writes: { done: S.Boolean }, run: () => ({ done: false }) })
            .branch("exit", { on: "way", arms: { end: (arm) => arm.end(), fail: (arm) => arm.fail("Not today") } })
      })
      .node("never", { run: () => boom() })
      .output("said")
    const outer = flow("outer", { input: { way: S.Literals(["end", "fail"]) } })
      .node(inner)
      .node(say("after", "more", "on"))
      .output("said", "more")
    expect(await runPromise(outer, { way: "end" })).toEqual({ said: "early", more: "on" })
    await expect(runPromise(outer, { way: "fail" })).rejects.toMatchObject({
      _tag: "Rejected",
      reason: "Not today",
      path: "inner/again[0]/exit"
    })
  })

  it.each([
    ["gives a value with no arm", () => "c", "no arm"],
    ["is async", async () => "a", "must give a string"],
    ["throws", () => boom("oops"), "oops"]
  ])("fails when choose %s", async (_, choose, words) => {
    const chosen = flow("chosen")
      .branch("pick", { reads: [], choose, arms: { a: (arm) => arm, b: (arm) => arm } })
      .output()
    await expect(runPromise(chosen, {})).rejects.toMatchObject({
      _tag: "NodeFailed",
      path: "pick",
      message: expect.stringContaining(words)
    })
  })
})

describe("parallel arms", () => {
  it("each see the context of the fork, even one at a time", async () => {
    const isolated = flow("isolated", { input: { n: S.Number } })
      .parallel("both", {
        concurrency: 1,
        arms: {
          bump: (arm) => arm.node("bump", { reads: ["n"], writes: { n: S.Number }, run: ({ n }) => ({ n: n + 1 }) }),
          look: (arm) => arm.node("look", { reads: ["n"], writes: { seen: S.Number }, run: ({ n }) => ({ seen: n }) })
        }
      })
      .output("n", "seen")
    expect(await runPromise(isolated, { n: 1 })).toEqual({ n: 2, seen: 1 })
  })

  it("partition a key by arm, leaving out an arm that did not write it", async () => {
    const quotes = flow("quotes")
      .parallel("ask", {
        partition: ["price"],
        arms: {
          slow: (arm) =>
            arm.node("get", { writes: { price: S.BigInt }, run: () => turn().then(() => ({ price: 1n })) }),
          fast: (arm) => arm.node(say("get", "price", "two")),
          down: (arm) => arm.node(say("get", "price", "x").with({ skipIf: () => true }))
        }
      })
      .output("price")
    expect(await runPromise(quotes, {})).toStrictEqual({ price: { slow: 1n, fast: "two" } })
  })

  it("are interrupted when one fails", async () => {
    const failing = flow("failing")
      .parallel("both", {
        arms: {
          a: (arm) => arm.node("wait", { run: (_, step) => untilAborted(step.signal) }).node("next", { run: () => {} }),
          b: (arm) => arm.node("fail", { run: () => turn().then(() => boom()) })
        }
      })
      .output()
    const { error, paths } = await observed(failing)
    expect(error).toMatchObject({ _tag: "NodeFailed", path: "both/b/fail" })
    expect(paths("node.interrupted")).toEqual(["both/a/wait"])
    expect(paths("node.started")).not.toContain("both/a/next")
  })
})

describe("a map", () => {
  const doubling = (run, options = {}) =>
    flow("doubling", { input: { items: S.Array(S.Number) } }).map("each", {
      over: "items",
      as: "item",
      body: (each) => each.node("double", { reads: ["item"], writes: { twice: S.Number }, run }),
      collect: { doubled: "twice", kept: "item" },
      ...options
    })

  it("collects in item order, five at a time", async () => {
    let [running, most] = [0, 0]
    const items = Array.from({ length: 12 }, (_, index) => 12 - index)
    const double = async ({ item }) => {
      most = Math.max(most, ++running)
      for (let turns = 0; turns < item; turns++) await turn()
      running--
      return { twice: item * 2 }
    }
    expect(await runPromise(doubling(double).output("doubled"), { items })).toEqual({
      doubled: items.map((n) => n * 2)
    })
    expect(most).toBe(5)
  })

  it("gives empty arrays for no items", async () => {
    expect(await runPromise(doubling(boom).output("doubled"), { items: [] })).toEqual({ doubled: [] })
  })

  it("leaves a failed item out of every array, and lists it", async () => {
    const skipping = doubling(({ item }) => (item < 0 ? boom("negative") : { twice: item * 2 }), {
      onItemFailure: "skip",
      failuresInto: "failed"
    })
    expect(await runPromise(skipping.output("doubled", "kept", "failed"), { items: [1, -2, 3] })).toEqual({
      doubled: [2, 6],
      kept: [1, 3],
      failed: [
        {
          index: 1,
          item: -2,
          error: { _tag: "NodeFailed", path: "each[1]/double", message: '"each[1]/double" failed: negative' }
        }
      ]
    })
  })

  it("warns of a skipped item that nothing lists", async () => {
    const { paths } = await observed(doubling(() => boom(), { onItemFailure: "skip" }).output("doubled"), {
      items: [1]
    })
    expect(paths("warning")).toEqual(["each[0]"])
  })

  it("goes over what another map collected, dates and holes included", async () => {
    const nested = flow("nested", { input: { days: S.Array(S.Date) } })
      .map("first", {
        over: "days",
        as: "day",
        body: (each) =>
          each.node("copy", {
            reads: ["day"],
            writes: { copy: S.Date },
            skipIf: ({ day }) => +day === 0,
            run: ({ day }) => ({ copy: day })
          }),
        collect: { copies: "copy?" }
      })
      .map("second", { over: "copies", as: "maybe", body: (each) => each, collect: { again: "maybe" } })
      .output("again")
    expect(await runPromise(nested, { days: [new Date(0), new Date(5)] })).toEqual({ again: [undefined, new Date(5)] })
  })

  it("takes 100,000 items", async () => {
    const items = Array.from({ length: 100_000 }, (_, index) => index)
    const { doubled } = await runPromise(doubling(({ item }) => ({ twice: item * 2 })).output("doubled"), { items })
    expect([doubled.length, doubled.at(-1)]).toEqual([100_000, 199_998])
  })
})

describe("a loop", () => {
  const counting = (onLimit, seen = []) =>
    flow("counting", { input: { n: S.Number, goal: S.Number } })
      .loop("up", {
        max: 3,
        onLimit,
        until: "done",
        carry: { hint: S.String },
        body: (round) =>
          round
            .node(
              node("look", {
                reads: { hint: S.optional(S.String), fresh: S.optional(S.Number) },
                run: (input) => void seen.push(input)
              })
            )
            .node("step", {
              reads: ["n", "goal"],
              writes: { n: S.Number, done: S.Boolean, hint: S.String, fresh: S.Number },
              run: ({ n, goal }) => ({ n: n + 1, done: n + 1 >= goal, hint: `after ${n}`, fresh: n })
            })
      })
      .output("n", "fresh")

  it("carries rewritten and carried keys, and resets the others", async () => {
    const seen = []
    expect(await runPromise(counting("fail", seen), { n: 0, goal: 3 })).toEqual({ n: 3, fresh: 2 })
    expect(seen).toStrictEqual([{}, { hint: "after 0" }, { hint: "after 1" }])
  })

  it("resets a key that an earlier arm wrote before it left", async () => {
    const seen = []
    const look = node("look", { reads: { k: S.optional(S.String) }, run: (input) => void seen.push(input) })
    const again = node("again", { writes: { k: S.String, done: S.Boolean }, run: () => ({ k: "x", done: false }) })
    const looping = flow("f", { input: { stop: S.Boolean } })
      .branch("b", { on: "stop", arms: { true: (arm) => arm.node(say("n", "k", "")).end(), false: (arm) => arm } })
      .loop("l", { max: 2, onLimit: "continue", until: "done", body: (round) => round.node(look).node(again) })
      .output()
    await observed(looping, { stop: false })
    expect(seen).toStrictEqual([{}, {}])
  })

  it("goes on with a warning, or fails, at its limit", async () => {
    const { output, paths } = await observed(counting("continue"), { n: 0, goal: 9 })
    expect([output.n, paths("warning")]).toEqual([3, ["up"]])
    await expect(runPromise(counting("fail"), { n: 0, goal: 9 })).rejects.toMatchObject({
      _tag: "LoopLimit",
      path: "up",
      max: 3
    })
  })
})
