import { Data, Schema as S, Stream } from "effect"
import { describe, expect, it } from "vitest"
import { approval, flow, node, runPromise } from "../../src/index.ts"
import { answered, engines, toRest } from "../support/engines.ts"
import { boom, observed, turn, untilAborted } from "../support/running.ts"

const producer = (items, options) =>
  node("make", { writes: { items: S.Array(S.String) }, run: (_, step) => ({ items: items(step) }), ...options })

/** A map that logs its work and its undoing, and collects each item in capitals. */
const pipeline = (make, log, { work = async () => {}, before, undo, ...options } = {}) =>
  flow("f")
    .node(make)
    .map("each", {
      over: "items",
      as: "item",
      stream: true,
      collect: { all: "loud" },
      body: (each) =>
        (before ? each.node(before) : each).node("shout", {
          reads: ["item"],
          writes: { loud: S.String },
          run: async ({ item }, step) => (
            log.push(`${step.path} ${item}`),
            await work(item, step),
            { loud: item.toUpperCase() }
          ),
          compensate: undo && (({ item }) => void log.push(`undo ${item}`))
        }),
      ...options
    })
    .output("all", ...(options.failuresInto ? [options.failuresInto] : []))

const byAttempt = (...attempts) =>
  async function* (step) {
    for (const item of attempts[step.attempt - 1]) {
      await turn()
      await turn()
      yield item === "!" ? boom() : item === "…" ? await untilAborted(step.signal) : item
    }
  }

const again = { retry: { times: 1, delay: 0 } }

describe("an array that is produced bit by bit", () => {
  const alone = (items, options) => runPromise(flow("f").node(producer(items)).output("items"), {}, options)

  it("is collected from an async iterable or a Stream, whose errors pass through", async () => {
    class Dry extends Data.TaggedError("Dry") {}
    expect(await alone(byAttempt(["a", "b"]))).toEqual({ items: ["a", "b"] })
    expect(await alone(() => Stream.make("a", "b"))).toEqual({ items: ["a", "b"] })
    await expect(alone(() => Stream.fail(new Dry()))).rejects.toMatchObject({ _tag: "Dry" })
    await expect(alone(byAttempt(["a", "!"]))).rejects.toMatchObject({ _tag: "NodeFailed", path: "make" })
  })

  it("fails at an item that does not fit, and at the size limit if it never ends", async () => {
    let closed = false
    const endless = async function* () {
      try {
        for (;;) yield "more"
      } finally {
        closed = true
      }
    }
    await expect(alone(byAttempt(["a", 1]))).rejects.toMatchObject({ _tag: "InvalidWrite", key: "items" })
    await expect(alone(endless, { maxValueBytes: 1000 })).rejects.toThrow("may take 1000 bytes")
    expect(closed).toBe(true)
  })
})

describe("a streaming map", () => {
  it("works items before the producer ends, and holds the producer back", async () => {
    const log = []
    const items = async function* () {
      for (const item of ["a", "b", "c", "d"]) {
        log.push(`make ${item}`)
        yield item
      }
    }
    const ahead = []
    const work = async () => {
      for (let turns = 0; turns < 10; turns++) await turn()
      ahead.push(log.findLast((line) => line.startsWith("make")))
    }
    const { all } = await runPromise(pipeline(producer(items), log, { concurrency: 1, work }), {})
    expect(all).toEqual(["A", "B", "C", "D"])
    expect(ahead).toEqual(["make b", "make c", "make d", "make d"])
  })

  it("does not count the holding back toward the producer's timeout, or hold back one whose limit it needs", async () => {
    const slow = () => new Promise((resolve) => setTimeout(resolve, 150))
    const quick = producer(() => Stream.make("a", "b", "c", "d"), { timeout: 300 })
    expect((await runPromise(pipeline(quick, [], { concurrency: 1, work: slow }), {})).all).toHaveLength(4)
    const limit = { name: "one", concurrency: 1 }
    const limited = pipeline(quick.with({ limit }), [], { concurrency: 1, before: node("first", { limit, run() {} }) })
    expect((await observed(limited)).output.all).toHaveLength(4)
  })

  it("takes a plain array, an empty one and a fallback's", async () => {
    expect(
      await runPromise(
        pipeline(
          producer(() => ["a", "a"]),
          []
        ),
        {}
      )
    ).toEqual({ all: ["A", "A"] })
    expect(await runPromise(pipeline(producer(byAttempt([])), []), {})).toEqual({ all: [] })
    const log = []
    const falling = producer(byAttempt(["a", "b", "!"]), { fallback: () => ({ items: ["c", "a"] }) })
    expect(await runPromise(pipeline(falling, log), {})).toEqual({ all: ["C", "A"] })
    expect(log).toEqual(["each[0]/shout a", "each[1]/shout b", "each[2]/shout c"])
  })

  it("after a retry works only what is new, undoes what did not come again, and keeps the final order", async () => {
    const log = []
    const make = producer(byAttempt(["a", "b", "a", "!"], ["c", "a", "a", "a"]), again)
    expect(await runPromise(pipeline(make, log, { undo: true }), {})).toEqual({ all: ["C", "A", "A", "A"] })
    expect(log).toEqual([
      "each[0]/shout a",
      "each[1]/shout b",
      "each[2]/shout a",
      "each[3]/shout c",
      "each[4]/shout a",
      "undo b"
    ])
  })

  it("interrupts an item that did not come again, and lists a failure by its final position", async () => {
    const work = (item, step) => (item === "stuck" ? untilAborted(step.signal) : item === "bad" ? boom() : undefined)
    const make = producer(byAttempt(["stuck", "bad", "!"], ["bad", "a"]), again)
    const { output, paths } = await observed(
      pipeline(make, [], { work, onItemFailure: "skip", failuresInto: "failed" })
    )
    expect(output).toMatchObject({ all: ["A"], failed: [{ index: 0, item: "bad" }] })
    expect(paths("node.interrupted")).toEqual(["each[0]/shout"])
  })

  it("stops with its producer, and stops its producer, undoing the items either way", async () => {
    const [first, second] = [[], []]
    expect((await observed(pipeline(producer(byAttempt(["a", "!"])), first, { undo: true }))).error.path).toBe("make")
    const failing = await observed(
      pipeline(producer(byAttempt(["a", "…"])), second, { undo: true, work: () => boom() })
    )
    expect([failing.error.path, failing.paths("node.interrupted")]).toEqual(["each[0]/shout", ["make"]])
    expect([first.at(-1), second.at(-1)]).toEqual(["undo a", "undo a"])
  })

  it("works no item again after a restart in mid-production", async () => {
    const [log, two] = [[], Promise.withResolvers()]
    const cut = pipeline(producer(byAttempt(["a", "b", "…"], ["b", "c"])), log, { undo: true })
    const { restart } = engines()
    const first = await restart(cut, {
      onEvent: ({ type, path }) => type === "node.completed" && path === "each[1]/shout" && two.resolve()
    })
    const id = await first.start(cut, {})
    await two.promise
    expect((await (await restart(cut)).settled(id)).output).toEqual({ all: ["B", "C"] })
    expect(log).toEqual(["each[0]/shout a", "each[1]/shout b", "each[2]/shout c", "undo a"])
  })

  it("pauses for its items' waits, but not for that of a dropped item, and can be forked", async () => {
    const log = []
    const gated = pipeline(producer(byAttempt(["a", "b", "!"], ["b", "c"]), again), log, {
      concurrency: 1,
      before: approval("gate", { writes: { ok: S.Boolean } })
    })
    const { restart } = engines()
    const { id, waits } = await toRest(await restart(gated), gated)
    expect(waits.map(({ path }) => path)).toEqual(["each[1]/gate", "each[2]/gate"])
    await answered(await restart(gated), id, "each[2]/gate")
    const engine = await restart(gated)
    expect((await answered(engine, id, "each[1]/gate")).output).toEqual({ all: ["B", "C"] })
    expect((await engine.settled(await engine.fork(id, { from: "each[2]/shout" }))).output).toEqual({ all: ["B", "C"] })
    expect(log).toEqual(["each[2]/shout c", "each[1]/shout b", "each[2]/shout c"])
  })
})
