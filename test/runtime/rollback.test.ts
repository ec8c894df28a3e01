import { once } from "node:events"
import { createServer } from "node:http"
import { describe, expect, it } from "@effect/vitest"
import { Effect, Fiber, Layer, Schema as S } from "effect"
import { TestClock } from "effect/testing"
import { flow, node, run, runPromise } from "../../src/index.ts"
import { boom, observed, rejection, turn, untilAborted } from "../support/running.ts"

const fail = node("fail", { run: () => boom() })

/** Nodes that log their doing and undoing by path. */
const ledger = () => {
  const log = []
  const booking = (id, work = async () => {}, options = {}) =>
    node(id, {
      writes: { [id]: S.String },
      run: async (input, step) => (await work(input, step), log.push(`do ${step.path}`), { [id]: "ref" }),
      compensate: (_, writes, step) => void log.push(`${step.path} ${writes?.[id] ?? "unknown"}`),
      ...options
    })
  return { log, booking }
}

describe("a failed run", () => {
  it("undoes every node that began, latest first, at any depth", async () => {
    const { log, booking } = ledger()
    const inner = flow("inner").node(booking("b")).output()
    const trip = flow("trip", { input: { items: S.Array(S.Number) } })
      .node(booking("a"))
      .node(booking("skipped", undefined, { skipIf: () => true }))
      .map("each", { over: "items", as: "item", concurrency: 1, body: (each) => each.node(inner) })
      .node(booking("c", () => boom("full"), { retry: { times: 1, delay: 0 } }))
      .node(booking("never"))
      .output()
    const { error, paths } = await observed(trip, { items: [1, 2] })
    expect(error).toMatchObject({ _tag: "NodeFailed", path: "c" })
    expect(log.slice(3)).toEqual([
      "c:undo unknown",
      "each[1]/inner/b:undo ref",
      "each[0]/inner/b:undo ref",
      "a:undo ref"
    ])
    expect(paths("node.compensated")).toEqual(["c", "each[1]/inner/b", "each[0]/inner/b", "a"])
  })

  it("gives an undoing the input as it was, a key of its own and the key that it undoes", async () => {
    let key, undoing
    const changing = flow("f", { input: { n: S.Number } })
      .node("a", {
        reads: ["n"],
        writes: { n: S.Number },
        run: ({ n }, step) => ((key = step.idempotencyKey), { n: n + 1 }),
        compensate: (input, writes, { undoes, idempotencyKey }) =>
          void (undoing = { input, writes, undoes, idempotencyKey })
      })
      .node(fail)
      .output()
    await rejection(runPromise(changing, { n: 1 }))
    expect(undoing).toEqual({
      input: { n: 1 },
      writes: { n: 2 },
      undoes: key,
      idempotencyKey: expect.not.stringMatching(key)
    })
  })

  it("lets a sibling with compensate run to its end, and then undoes it", async () => {
    const { log, booking } = ledger()
    const slow = booking("slow", async (_, step) => (await turn(), await turn(), step.signal.throwIfAborted()))
    const both = flow("f")
      .parallel("both", { arms: { a: (arm) => arm.node(slow).node(booking("next")), b: (arm) => arm.node(fail) } })
      .output()
    const { error, paths } = await observed(both)
    expect(error.path).toBe("both/b/fail")
    expect(log).toEqual(["do both/a/slow", "both/a/slow:undo ref"])
    expect(paths("node.interrupted")).toEqual([])
  })

  it("reports the first failure, though a sibling with compensate fails later", async () => {
    const { log, booking } = ledger()
    const slow = booking("slow", () => turn().then(() => boom("later")))
    const both = flow("f")
      .parallel("both", { arms: { a: (arm) => arm.node(slow), b: (arm) => arm.node(fail) } })
      .output()
    expect((await rejection(runPromise(both, {}))).path).toBe("both/b/fail")
    expect(log).toEqual(["both/a/slow:undo unknown"])
  })

  it("retries an undoing, goes on past one that fails, and lists what is not undone", async () => {
    const { log, booking } = ledger()
    const flaky = {
      run: (_, __, step) => (step.attempt < 3 ? boom() : void log.push("undone at last")),
      retry: { times: 2, delay: 0 }
    }
    const trip = flow("trip")
      .node(booking("a", undefined, { compensate: flaky }))
      .node(booking("b", undefined, { compensate: { run: () => new Promise(() => {}), timeout: 5 } }))
      .node(booking("c", undefined, { compensate: () => boom("no refunds") }))
      .node(fail)
      .output()
    const error = await rejection(runPromise(trip, {}))
    expect(error).toMatchObject({
      _tag: "RollbackFailed",
      cause: { path: "fail" },
      notUndone: [{ path: "c" }, { path: "b", error: { _tag: "NodeTimeout" } }]
    })
    expect(error.message).toContain("no refunds")
    expect(log.at(-1)).toBe("undone at last")
  })
})

describe("a handled failure", () => {
  it("is undone before its fallback, once, and the fallback is undone with the run", async () => {
    const { log, booking } = ledger()
    const first = flow("first").node(booking("a")).node(fail).output()
    const second = flow("second").node(booking("b")).output()
    await rejection(
      runPromise(
        flow("f")
          .node(booking("before"))
          .node(first.with({ fallback: second }))
          .node(fail)
          .output(),
        {}
      )
    )
    expect(log).toEqual([
      "do before",
      "do first/a",
      "first/a:undo ref",
      "do first:fallback/b",
      "first:fallback/b:undo ref",
      "before:undo ref"
    ])
  })

  it("is undone before its skip, with what its failed fallback began", async () => {
    const { log, booking } = ledger()
    const failing = (id) => flow(id).node(booking(id)).node(fail).output()
    await runPromise(
      flow("f")
        .node(failing("a").with({ fallback: failing("b"), onFailure: "skip" }))
        .output(),
      {}
    )
    expect(log).toEqual(["do a/a", "a/a:undo ref", "do a:fallback/b", "a:fallback/b:undo ref"])
  })

  it("of an item undoes that item alone, and the rest only if the run fails later", async () => {
    const { log, booking } = ledger()
    const check = node("check", { reads: { item: S.Number }, run: ({ item }) => (item === 2 ? boom() : undefined) })
    const items = flow("f", { input: { items: S.Array(S.Number) } })
      .map("m", {
        over: "items",
        as: "item",
        concurrency: 1,
        onItemFailure: "skip",
        failuresInto: "failed",
        body: (each) => each.node(booking("a")).node(check)
      })
      .node(booking("z"))
      .node(fail)
      .output()
    await rejection(runPromise(items, { items: [1, 2, 3] }))
    expect(log).toEqual([
      "do m[0]/a",
      "do m[1]/a",
      "m[1]/a:undo ref",
      "do m[2]/a",
      "do z",
      "z:undo ref",
      "m[2]/a:undo ref",
      "m[0]/a:undo ref"
    ])
  })

  it("is not covered up when it cannot be undone", async () => {
    const { log, booking } = ledger()
    let undoings = 0
    const stuck = booking("stuck", () => boom(), {
      compensate: () => boom(`undoing ${++undoings}`),
      fallback: () => boom("fallback"),
      onFailure: "skip"
    })
    const error = await rejection(runPromise(flow("f").node(booking("a")).node(stuck).output(), {}))
    expect(error).toMatchObject({ _tag: "RollbackFailed", cause: { path: "stuck" }, notUndone: [{ path: "stuck" }] })
    expect([undoings, log]).toEqual([1, ["do a", "a:undo ref"]])
  })

  it("is not undone between a subflow's retries", async () => {
    const { log, booking } = ledger()
    const inner = flow("inner")
      .node(booking("a"))
      .node("flaky", { run: (_, step) => (step.attempt < 3 ? boom() : undefined) })
      .output()
    await runPromise(
      flow("f")
        .node(inner.with({ retry: { times: 2, delay: 0 } }))
        .output(),
      {}
    )
    expect(log).toEqual(["do inner/a"])
  })
})

describe("cancellation", () => {
  it("closes an HTTP call in flight, passes the fallback by, and undoes what was done", async () => {
    const { log, booking } = ledger()
    const server = createServer().listen(0, "127.0.0.1")
    await once(server, "listening")
    const url = `http://127.0.0.1:${server.address().port}`
    const calling = flow("f")
      .node(booking("a"))
      .node("call", {
        run: (_, { signal }) => fetch(url, { signal }),
        retry: { times: 2 },
        fallback: () => void log.push("fallback"),
        onFailure: "skip"
      })
      .output()
    const controller = new AbortController()
    const running = observed(calling, {}, { signal: controller.signal })
    const [, response] = await once(server, "request")
    controller.abort("enough")
    await once(response, "close")
    server.close()
    const { error, events } = await running
    expect(error).toMatchObject({ _tag: "Cancelled", cause: "enough" })
    expect(log).toEqual(["do a", "a:undo ref"])
    expect(events.at(-1).type).toBe("run.cancelled")
  })

  it("starts nothing when the signal is already aborted", async () => {
    const { error, paths } = await observed(flow("f").node(fail).output(), {}, { signal: AbortSignal.abort() })
    expect([error._tag, paths("node.started")]).toEqual(["Cancelled", []])
  })

  it("is heard while the services are being built", async () => {
    const controller = new AbortController()
    const services = Layer.effectDiscard(Effect.never)
    const running = runPromise(flow("f").node(fail).output(), {}, { services, signal: controller.signal })
    controller.abort()
    expect((await rejection(running))._tag).toBe("Cancelled")
  })

  it("aborts a node with compensate, and undoes it once it has stopped", async () => {
    const { log, booking } = ledger()
    const controller = new AbortController()
    const both = flow("f")
      .parallel("p", {
        arms: {
          a: (arm) => arm.node(booking("heeds", (_, step) => untilAborted(step.signal))),
          b: (arm) => arm.node(booking("deaf", () => turn().then(() => (controller.abort(), turn()))))
        }
      })
      .output()
    expect((await rejection(runPromise(both, {}, { signal: controller.signal })))._tag).toBe("Cancelled")
    expect(log).toEqual(["do p/b/deaf", "p/b/deaf:undo ref", "p/a/heeds:undo unknown"])
  })

  it.effect("comes from interrupting the Effect, and waits 2 s at most for a node that does not stop", () =>
    Effect.gen(function* () {
      const { log, booking } = ledger()
      const stuck = flow("f")
        .node(booking("a", () => new Promise(() => {})))
        .output()
      const fiber = yield* Effect.forkChild(run(stuck, {}), { startImmediately: true })
      const stopping = yield* Effect.forkChild(Fiber.interrupt(fiber), { startImmediately: true })
      yield* TestClock.adjust(1999)
      expect(log).toEqual([])
      yield* TestClock.adjust(1)
      yield* Fiber.join(stopping)
      expect(log).toEqual(["a:undo unknown"])
    })
  )

  it("is heard by a run whose nodes never wait for I/O", async () => {
    const spinning = flow("f")
      .loop("spin", {
        max: 1e9,
        onLimit: "fail",
        until: "done",
        body: (round) => round.node("n", { writes: { done: S.Boolean }, run: async () => ({ done: false }) })
      })
      .output()
    expect((await rejection(runPromise(spinning, {}, { signal: AbortSignal.timeout(20) })))._tag).toBe("Cancelled")
  })
})
