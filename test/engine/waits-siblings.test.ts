import { Effect, Schema as S } from "effect"
import { describe, expect, it } from "vitest"
import { approval, flow, node } from "../../src/index.ts"
import { boom } from "../support/running.ts"
import { ask, beside, held, noting, overItems, started, stillClock, tagOf } from "./waits-support.ts"

describe("a wait among siblings", () => {
  it.each(["its own", "another"])("is answered through %s engine while a sibling runs on", async (which) => {
    const slow = held("slow")
    const host = await started(
      beside(
        (arm) => arm.node(ask()).node(noting("next", [])),
        (arm) => arm.node(slow.node)
      )
    )
    await Promise.all([slow.entered, host.seen("wait.opened")])
    const engine = which === "another" ? await host.open({ recover: false }) : host.engine
    expect(await engine.get("r")).toMatchObject({ status: "running", waits: [{ path: "both/left/ask" }] })
    await engine.answer("r", "both/left/ask", { yes: true })
    await host.seen("node.completed", "both/left/next")
    expect(slow.steps.map((step) => step.signal.aborted)).toEqual([false])
    slow.release()
    expect((await host.settled()).status).toBe("completed")
    expect(slow.steps).toHaveLength(1)
  })

  it("lets a sibling finish before the run pauses", async () => {
    const [slow, log] = [held("slow"), []]
    const host = await started(
      beside(
        (arm) => arm.node(ask()),
        (arm) => arm.node(slow.node).node(noting("next", log))
      )
    )
    await Promise.all([slow.entered, host.seen("wait.opened")])
    slow.release()
    expect(await host.waits()).toEqual(["both/left/ask"])
    expect(log).toHaveLength(1)
    await host.restart()
    await host.answer("both/left/ask", { yes: true })
    expect((await host.settled()).status).toBe("completed")
    expect([slow.steps.length, log.length]).toEqual([1, 1])
  })

  it("holds no slot of a map, and the answered items keep to the slots", async () => {
    let [running, most] = [0, 0]
    const busy = Effect.sync(() => (most = Math.max(most, ++running))).pipe(
      Effect.andThen(Effect.promise(() => new Promise(setImmediate))),
      Effect.andThen(Effect.sync(() => running--))
    )
    const work = node("work", { run: () => busy })
    const body = (each) =>
      each
        .node(work)
        .node(ask())
        .node(work.with({ id: "more" }))
    const host = await started(overItems(body, { concurrency: 2 }), { items: [0, 1, 2, 3, 4, 5] })
    const open = await host.waits()
    expect(open).toHaveLength(6)
    await Promise.all(open.map((path) => host.answer(path, { yes: true })))
    expect((await host.settled()).status).toBe("completed")
    expect(most).toBeLessThanOrEqual(2)
  })

  it("holds no slot of a parallel, however deep it is", async () => {
    const deep = (arm) =>
      arm.node(
        flow("sub")
          .parallel("in", { arms: { a: (inner) => inner.node(ask()) } })
          .output()
      )
    const host = await started(
      flow("f")
        .parallel("p", { concurrency: 1, arms: { a: deep, b: deep } })
        .output()
    )
    expect(await host.waits()).toEqual(["p/a/sub/in/a/ask", "p/b/sub/in/a/ask"])
  })

  it("takes no answer once a sibling has failed, and takes one again after a resume", async () => {
    const slow = held("slow")
    let calls = 0
    const flaky = node("flaky", { run: () => calls++ === 0 && boom() })
    const host = await started(
      beside(
        (arm) => arm.node(ask()),
        (arm) => arm.node(slow.node).node(flaky)
      )
    )
    await host.seen("wait.opened")
    slow.release()
    expect(await host.settled()).toMatchObject({ status: "failed", waits: [] })
    expect(await tagOf(host.answer("both/left/ask", { yes: true }))).toBe("NoSuchWait")
    await host.engine.resume("r")
    const [path] = await host.waits()
    await host.answer(path, { yes: true })
    expect((await host.settled()).status).toBe("completed")
  })

  it("takes no answer once a sibling's failure has been skipped and the run has gone on", async () => {
    const slow = held("slow")
    const sub = beside(
      (arm) => arm.node(ask()),
      (arm) => arm.node(slow.node)
    )
    const host = await started(
      flow("outer")
        .node(sub.with({ onFailure: "skip" }))
        .node(approval("last", {}))
        .output()
    )
    await Promise.all([slow.entered, host.seen("wait.opened")])
    slow.fail(new Error("down"))
    expect(await host.waits()).toEqual(["last"])
    expect(await tagOf(host.answer("f/both/left/ask", { yes: true }))).toBe("NoSuchWait")
  })

  it("is closed when a sibling is refused after a restart", async () => {
    const host = await started(
      overItems((each) => each.node(ask({ require: "yes" }))),
      { items: [0, 1, 2] }
    )
    await host.settled()
    await host.restart()
    await host.answer("each[1]/ask", { yes: false })
    expect(await host.settled()).toMatchObject({ status: "failed", waits: [] })
    expect(await tagOf(host.answer("each[2]/ask", { yes: true }))).toBe("NoSuchWait")
  })

  it("is closed with its own item, when that is skipped", async () => {
    const slow = held("slow")
    const check = node("check", { reads: { item: S.Number }, run: ({ item }) => item === 0 && boom() })
    const arms = { a: (arm) => arm.node(ask()), b: (arm) => arm.node(slow.node).node(check) }
    const host = await started(
      overItems((each) => each.parallel("p", { arms }), { onItemFailure: "skip" }),
      { items: [0, 1] }
    )
    await host.seen("wait.opened", "each[0]/p/a/ask")
    slow.release()
    expect(await host.waits()).toEqual(["each[1]/p/a/ask"])
    expect(await tagOf(host.answer("each[0]/p/a/ask", { yes: true }))).toBe("NoSuchWait")
  })

  it.each([
    ["retried", { retry: { times: 1, delay: "1 hour" } }, [], (host) => host.restart("1 hour")],
    [
      "escalated",
      { onFailure: "escalate" },
      ["f:escalation[0]"],
      (host) => host.answer("f:escalation[0]", { action: "retry" })
    ]
  ])("keeps an answer that comes while the subflow around it is being %s", async (_, options, meanwhile, goOn) => {
    const slow = held("slow")
    const flaky = node("flaky", { run: (__, { attempt }) => attempt === 1 && boom() })
    const sub = beside(
      (arm) => arm.node(ask()),
      (arm) => arm.node(slow.node).node(flaky)
    )
    const host = await started(flow("outer").node(sub.with(options)).output())
    await host.seen("wait.opened")
    slow.release()
    expect(await host.waits()).toEqual(["f/both/left/ask", ...meanwhile])
    await host.answer("f/both/left/ask", { yes: true })
    expect((await host.settled()).status).toBe("paused")
    await goOn(host)
    expect([(await host.settled()).status, slow.steps.length]).toEqual(["completed", 1])
  })

  it("is closed when a person supplies the writes of the subflow around it", async () => {
    const slow = held("slow")
    const sub = beside(
      (arm) => arm.node(ask()),
      (arm) => arm.node(slow.node)
    ).with({ onFailure: "escalate" })
    const host = await started(flow("outer").node(sub).node(approval("last", {})).output())
    await Promise.all([slow.entered, host.seen("wait.opened")])
    slow.fail(new Error("down"))
    await host.settled()
    await host.answer("f:escalation[0]", { action: "supply", writes: {} })
    expect(await host.waits()).toEqual(["last"])
  })

  it("is closed when the subflow around it times out", async () => {
    const { clock, pass } = await stillClock()
    const slow = held("slow")
    const sub = beside(
      (arm) => arm.node(ask()),
      (arm) => arm.node(slow.node)
    ).with({ timeout: "5 seconds", onFailure: "skip" })
    const host = await started(flow("outer").node(sub).node(approval("last", {})).output(), {}, { clock })
    await Promise.all([slow.entered, host.seen("wait.opened")])
    await pass("5 seconds")
    expect(await host.waits()).toEqual(["last"])
  })

  it("stays open when a refused item is skipped", async () => {
    const options = { onItemFailure: "skip" }
    const host = await started(
      overItems((each) => each.node(ask({ require: "yes" })), options),
      { items: [0, 1] }
    )
    await host.settled()
    await host.answer("each[0]/ask", { yes: false })
    expect(await host.waits()).toEqual(["each[1]/ask"])
    await host.restart()
    await host.answer("each[1]/ask", { yes: true })
    expect((await host.settled()).status).toBe("completed")
  })
})
