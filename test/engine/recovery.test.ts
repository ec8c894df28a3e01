import { Schema as S } from "effect"
import { describe, expect, it } from "vitest"
import { approval, flow, node } from "../../src/index.ts"
import { answered, engines, toRest } from "../support/engines.ts"
import { boom, untilAborted } from "../support/running.ts"

const gate = approval("gate", { writes: { ok: S.Boolean } })

/** Nodes that log by path, and fail while their path is in `broken`. */
const world = (...broken) => {
  const [log, down, keys] = [[], new Set(broken), new Set()]
  const act = (step) => (log.push(step.path), keys.add(step.idempotencyKey), down.has(step.path) ? boom() : undefined)
  const plain = (id, options) => node(id, { run: (_, step) => act(step), ...options })
  const booking = (id, options) => plain(id, { compensate: (_, __, step) => act(step), ...options })
  return { log, down, keys, plain, booking }
}

describe("resume", () => {
  it("runs a failed run again from its failed node, with fresh retries", async () => {
    const { log, down, plain } = world("b")
    const three = flow("f")
      .node(plain("a"))
      .node(plain("b", { retry: { times: 1, delay: 0 } }))
      .node(plain("c"))
      .output()
    const engine = await engines().open(three)
    const { id, status } = await toRest(engine, three)
    await engine.resume(id)
    expect([status, (await engine.settled(id)).status]).toEqual(["failed", "failed"])
    down.clear()
    await engine.resume(id)
    expect(await engine.settled(id)).toMatchObject({ status: "completed", error: null })
    expect(log).toEqual(["a", "b", "b", "b", "b", "b", "c"])
  })

  it("only finishes a rollback that has begun", async () => {
    const { log, down, plain, booking } = world("c", "b:undo")
    const saga = flow("f").node(booking("a")).node(booking("b")).node(plain("c")).output()
    const { restart } = engines()
    const { id, error } = await toRest(await restart(saga), saga)
    expect(error).toMatchObject({ _tag: "RollbackFailed", notUndone: [{ path: "b" }] })
    down.clear()
    const engine = await restart(saga)
    for (const _ of [1, 2]) {
      await engine.resume(id)
      expect(await engine.settled(id)).toMatchObject({ status: "failed", error: { _tag: "NodeFailed", path: "c" } })
    }
    expect(log).toEqual(["a", "b", "c", "b:undo", "a:undo", "b:undo"])
  })
})

describe("cancel", () => {
  it("undoes a paused run, and closes its waits", async () => {
    const { log, booking } = world()
    const saga = flow("f").node(booking("a")).node(gate).output()
    const { restart } = engines()
    const { id } = await toRest(await restart(saga), saga)
    const engine = await restart(saga)
    await engine.cancel(id)
    expect(await engine.get(id)).toMatchObject({ status: "cancelled", waits: [], error: { _tag: "Cancelled" } })
    expect(log).toEqual(["a", "a:undo"])
    await expect(engine.answer(id, gate, { ok: true })).rejects.toMatchObject({ _tag: "NoSuchWait" })
  })

  it("reaches a node that another engine is running", async () => {
    const began = Promise.withResolvers()
    const slow = flow("f")
      .node("n", { run: (_, { signal }) => (began.resolve(signal), untilAborted(signal)) })
      .output()
    const { open } = engines()
    const id = await (await open(slow)).start(slow, {})
    const signal = await began.promise
    const other = await open([])
    await other.cancel(id)
    expect([(await other.get(id)).status, signal.aborted]).toEqual(["cancelled", true])
  })
})

describe("fork", () => {
  const forked = async (subject, { log }, from, input = {}, between = () => {}) => {
    const engine = await engines().open(subject, { onEvent() {} })
    const source = await toRest(engine, subject, input)
    log.length = 0
    between()
    return { engine, source, run: await engine.settled(await engine.fork(source.id, { from })) }
  }

  it("runs the chosen node and what follows, with keys of its own", async () => {
    const seen = world()
    const { plain, keys } = seen
    const { run, source, engine } = await forked(
      flow("f").node(plain("a")).node(plain("b")).node(plain("c")).output(),
      seen,
      "b"
    )
    expect([seen.log, keys.size]).toEqual([["b", "c"], 5])
    expect(run).toMatchObject({ status: "completed", forkedFrom: source.id })
    await expect(engine.fork(source.id, { from: "z" })).rejects.toMatchObject({ _tag: "NoSuchStep" })
  })

  it("keeps other arms, other items and earlier rounds", async () => {
    const seen = world()
    const { plain } = seen
    const again = node("again", { writes: { done: S.Boolean }, run: () => ({ done: false }) })
    const rounds = flow("sub")
      .loop("l", {
        max: 3,
        onLimit: "continue",
        until: "done",
        body: (round) => round.node(plain("x")).node(plain("y")).node(again)
      })
      .output()
    const nested = flow("f", { input: { items: S.Array(S.Number) } })
      .parallel("p", {
        arms: {
          a: (arm) => arm.map("m", { over: "items", as: "item", body: (each) => each.node(rounds).node(plain("z")) }),
          b: (arm) => arm.node(plain("b"))
        }
      })
      .node(plain("last"))
      .output()
    const { run } = await forked(nested, seen, "p/a/m[1]/sub/l[1]/y", { items: [1, 2, 3] })
    expect(run.status).toBe("completed")
    expect(seen.log).toEqual([
      "p/a/m[1]/sub/l[1]/y",
      "p/a/m[1]/sub/l[2]/x",
      "p/a/m[1]/sub/l[2]/y",
      "p/a/m[1]/z",
      "last"
    ])
  })

  it("inherits no undone step, but does inherit one that was given up for a fallback", async () => {
    const seen = world("tried", "fail")
    const { plain, booking, down } = seen
    const saga = flow("f")
      .node(booking("tried", { fallback() {} }))
      .node(booking("b"))
      .node(plain("c"))
      .node(plain("fail"))
      .output()
    const { run } = await forked(saga, seen, "fail", {}, () => down.clear())
    expect([run.status, seen.log]).toEqual(["completed", ["b", "c", "fail"]])
  })

  it("never undoes an inherited step", async () => {
    const seen = world()
    const { plain, booking, down } = seen
    await forked(flow("f").node(booking("a")).node(booking("b")).node(plain("c")).output(), seen, "b", {}, () =>
      down.add("c")
    )
    expect(seen.log).toEqual(["b", "c", "b:undo"])
  })

  it("asks again what comes after the chosen node, on a newer version if it fits", async () => {
    const { log, plain } = world()
    const version = (version, ...nodes) =>
      nodes.reduce((builder, each) => builder.node(each), flow("f", { version })).output()
    const [a, b] = [plain("a"), plain("b")]
    const flows = [version(1, a, b, gate), version(2, a, plain("new"), b, gate), version(3, plain("new"), a, b)]
    const engine = await engines().open(flows)
    const { id } = await answered(engine, (await toRest(engine, flows[0])).id, gate)
    expect(await engine.settled(await engine.fork(id, { from: "b", version: 2 }))).toMatchObject({
      version: 2,
      waits: [{ path: "gate" }]
    })
    expect(log).toEqual(["a", "b", "new", "b"])
    await expect(engine.fork(id, { from: "b", version: 3 })).rejects.toMatchObject({ _tag: "FlowChanged" })
  })
})
