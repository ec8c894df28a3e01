import { describe, expect, it } from "@effect/vitest"
import { Clock, Effect, Schema as S } from "effect"
import { TestClock } from "effect/testing"
import { flow, node, permanent, run } from "../../src/index.ts"
import { freshShared } from "../../src/runtime/shared.ts"
import { boom, runFor } from "../support/running.ts"

const isolated = (name, body) => it.effect(name, () => Effect.provide(Effect.gen(body), freshShared))
const tagOf = (effect) => Effect.match(effect, { onSuccess: () => "ok", onFailure: (error) => error._tag })

describe("cache", () => {
  const counted = (options = {}) => {
    const calls = []
    const look = node("look", {
      reads: { item: S.Number },
      writes: { day: S.Date },
      cache: { ttl: "1 minute" },
      run: ({ item }) => (calls.push(item), item < 0 ? boom() : { day: new Date(item) }),
      ...options
    })
    const over = (inner, version = 1) =>
      flow("f", { version, input: { items: S.Array(S.Number) } })
        .map("each", {
          over: "items",
          as: "item",
          concurrency: 1,
          body: (each) => each.node(inner),
          collect: { days: "day" }
        })
        .output("days")
    return { calls, look, over }
  }

  isolated("serves equal reads, across items and runs, until its ttl ends", function* () {
    const { calls, look, over } = counted()
    expect(yield* run(over(look), { items: [1, 2, 1] })).toEqual({ days: [new Date(1), new Date(2), new Date(1)] })
    yield* TestClock.adjust("59 seconds")
    yield* run(over(look), { items: [2] })
    expect(calls).toEqual([1, 2])
    yield* TestClock.adjust("1 second")
    yield* run(over(look), { items: [2] })
    expect(calls).toEqual([1, 2, 2])
  })

  isolated("misses for another version, place, schema or rule", function* () {
    const { calls, look, over } = counted()
    const otherSchema = counted({ writes: { day: S.DateFromMillis } })
    const flows = [
      over(look),
      over(look, 2),
      over(look.with({ id: "other" })),
      over(look.with({ validate: () => "no" })),
      over(otherSchema.look)
    ]
    for (const each of flows) yield* Effect.ignore(run(each, { items: [1] }))
    expect([calls.length, otherSchema.calls.length]).toEqual([4, 1])
  })

  isolated("keeps no fallback's writes, nor a subflow's that leaned on one", function* () {
    const { calls, look, over } = counted({ fallback: () => ({ day: new Date(0) }) })
    const subflow = flow("sub", { input: { item: S.Number } })
      .node(look)
      .node("count", { run: () => void calls.push("sub") })
      .output("day")
    yield* run(over(subflow.with({ cache: { ttl: "1 minute" } })), { items: [-1, -1, 1, 1] })
    expect(calls).toEqual([-1, "sub", -1, "sub", 1, "sub"])
  })
})

describe("breaker", () => {
  const breaker = { name: "api", failures: 2, resetAfter: "10 seconds" }
  const calling = (id, work, options) =>
    flow(id)
      .node("call", { breaker, run: work, ...options })
      .output()

  isolated("opens for every node of its name, and closes after a good probe", function* () {
    const [down, up] = [calling("down", () => boom()), calling("up", () => {})]
    const tags = yield* Effect.forEach([down, up, down, down, up], (each) => tagOf(run(each, {})))
    expect(tags).toEqual(["NodeFailed", "ok", "NodeFailed", "NodeFailed", "BreakerOpen"])
    yield* TestClock.adjust("10 seconds")
    expect(yield* Effect.forEach([up, down, up], (each) => tagOf(run(each, {})))).toEqual(["ok", "NodeFailed", "ok"])
  })

  isolated("ends the retries and goes straight to the fallback", function* () {
    const seen = []
    const work = (_, step) => (seen.push(step.attempt), boom())
    yield* run(
      calling("f", work, { retry: { times: 9, delay: 0 }, fallback: (_, error) => void seen.push(error._tag) }),
      {}
    )
    expect(seen).toEqual([1, 2, "BreakerOpen"])
  })

  isolated("does not count permanent errors", function* () {
    const refused = calling("f", () => Promise.reject(permanent(new Error("400"))))
    expect(yield* Effect.forEach([1, 2, 3], () => tagOf(run(refused, {})))).toEqual([
      "NodeFailed",
      "NodeFailed",
      "NodeFailed"
    ])
  })

  isolated("refuses a second set of settings for one name", function* () {
    yield* run(
      calling("a", () => {}),
      {}
    )
    const error = yield* Effect.flip(
      run(
        calling("b", () => {}, { breaker: { name: "api" } }),
        {}
      )
    )
    expect(error.message).toContain('The breaker "api" is already in use with other settings')
  })
})

describe("limit", () => {
  const timed = (starts, options) =>
    node("call", {
      run: () =>
        Effect.andThen(
          Effect.map(Clock.currentTimeMillis, (now) => starts.push(now)),
          Effect.sleep(10)
        ),
      ...options
    })
  const many = (inner) =>
    flow("f", { input: { items: S.Array(S.Number) } }).map("each", {
      over: "items",
      as: "item",
      body: (each) => each.node(inner)
    })

  isolated("caps concurrency across runs, and waiting does not count toward the timeout", function* () {
    const starts = []
    const limited = many(timed(starts, { limit: { name: "db", concurrency: 2 }, timeout: 15 })).output()
    const other = yield* Effect.forkChild(run(limited, { items: [1, 2, 3] }), { startImmediately: true })
    expect((yield* runFor(100, limited, { items: [1, 2, 3] }))._tag).toBe("Success")
    expect([other.pollUnsafe()._tag, starts]).toEqual(["Success", [0, 0, 10, 10, 20, 20]])
  })

  isolated("starts no more than its count in any window", function* () {
    const starts = []
    yield* runFor(
      "1 minute",
      many(timed(starts, { limit: { name: "api", rate: { count: 2, per: "1 second" } } })).output(),
      { items: [1, 2, 3, 4, 5] }
    )
    expect(starts).toEqual([0, 0, 1000, 1000, 2000])
  })

  isolated("lets the nodes of a limited subflow take turns in its slot", function* () {
    const [starts, limit] = [[], { name: "db", concurrency: 1 }]
    const outer = flow("outer", { input: { items: S.Array(S.Number) } })
      .node(many(timed(starts, { limit })).output().with({ limit }))
      .output()
    yield* runFor(100, outer, { items: [1, 2] })
    expect(starts).toEqual([0, 10])
  })
})
