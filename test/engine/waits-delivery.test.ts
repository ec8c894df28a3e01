import { Effect, Schema as S } from "effect"
import { describe, expect, it } from "vitest"
import { signal } from "../../src/index.ts"
import { boom, turn } from "../support/running.ts"
import { around, ask, held, overItems, started, stillClock, tagOf } from "./waits-support.ts"

describe("notify", () => {
  it("runs once the wait is stored, and not again after a restart", async () => {
    const [notices, ready] = [[], Promise.withResolvers()]
    const notify = async (input, { runId, wait, path, reminder }) => {
      const { waits } = await (await ready.promise).engine.get(runId)
      notices.push({ input, wait, path, reminder, stored: waits.map((each) => each.path) })
    }
    const host = await started(around(ask({ reads: { total: S.optional(S.Number) }, notify })).output(), { total: 3 })
    ready.resolve(host)
    await host.settled()
    await host.restart()
    await host.answer("ask", { yes: true })
    expect((await host.settled()).status).toBe("completed")
    expect(notices).toEqual([
      { input: { total: 3 }, wait: "ask", path: "ask:notify", reminder: false, stored: ["ask"] }
    ])
  })

  it("may itself answer the wait", async () => {
    const ready = Promise.withResolvers()
    const notify = async (_, { wait }) => (await ready.promise).answer(wait, { yes: true })
    const host = await started(around(ask({ notify })).output("yes"))
    ready.resolve(host)
    expect((await host.settled()).output).toEqual({ yes: true })
  })

  it("is retried with one key, and leaves the wait open with a warning if it fails for good", async () => {
    const keys = []
    const run = (_, step) => (keys.push(step.idempotencyKey), boom("No mail today"))
    const host = await started(around(ask({ notify: { run, retry: { times: 2, delay: 0 } } })).output("yes"))
    expect(await host.waits()).toEqual(["ask"])
    expect((await host.seen("warning")).path).toMatch(/^ask/)
    await host.restart()
    await host.answer("ask", { yes: true })
    expect((await host.settled()).output).toEqual({ yes: true })
    expect(keys).toEqual([keys[0], keys[0], keys[0]])
  })

  it("is sent again, with the same key, if the engine closed while it ran", async () => {
    const [keys, entered] = [[], Promise.withResolvers()]
    const notify = (_, step) => (keys.push(step.idempotencyKey) === 1 ? (entered.resolve(), Effect.never) : undefined)
    const host = await started(around(ask({ notify })).output())
    await entered.promise
    await host.restart()
    expect(await host.waits()).toEqual(["ask"])
    expect(keys).toEqual([keys[0], keys[0]])
  })

  it.each([
    ["an answer", (host) => host.answer("ask", { yes: true }), "completed"],
    ["the deadline", (host) => host.restart("2 hours"), "failed"]
  ])("that is waiting to be retried does not hold up %s", async (_, act, status) => {
    let calls = 0
    const notify = { run: () => (calls++, boom()), retry: { times: 3, delay: "1 day" } }
    const host = await started(around(ask({ notify, deadline: "1 hour" })).output())
    expect(await host.waits()).toEqual(["ask"])
    await act(host)
    expect([(await host.settled()).status, calls]).toEqual([status, 1])
  })

  it("is not retried once the wait has been answered", async () => {
    const { clock, pass } = await stillClock()
    let calls = 0
    const notify = { run: () => (calls++, boom()), retry: { times: 1, delay: "30 seconds" } }
    const host = await started(around(ask({ notify })).output(), {}, { clock })
    await host.seen("attempt.failed")
    await host.answer("ask", { yes: true })
    await turn()
    await pass("30 seconds")
    expect([(await host.settled()).status, calls]).toEqual(["completed", 1])
  })

  it("tells of a question that is asked again, with its new path", async () => {
    const told = []
    const host = await started(around(ask({ require: "yes", notify: (_, { wait }) => told.push(wait) })).output())
    await host.settled()
    await host.answer("ask", { yes: false })
    await host.settled()
    await host.engine.resume("r")
    await host.settled()
    expect(told).toEqual(["ask", "ask:again[1]"])
  })
})

describe("a signal", () => {
  const paid = signal("paid", { writes: { receipt: S.String } })

  it("keeps a delivery that comes early, across a restart", async () => {
    const host = await started(around(ask()).node(paid).output("receipt"))
    await host.settled()
    expect(await tagOf(host.answer(paid, { receipt: 1 }))).toBe("InvalidInput")
    await host.answer(paid, { receipt: "a" })
    await host.answer("paid", { receipt: "a" })
    expect(await tagOf(host.answer(paid, { receipt: "b" }))).toBe("AlreadyAnswered")
    expect(await host.waits()).toEqual(["ask"])
    await host.restart()
    await host.answer("ask", { yes: true })
    expect((await host.settled()).output).toEqual({ receipt: "a" })
  })

  it("keeps a delivery that comes while the node before it runs", async () => {
    const slow = held("slow")
    const host = await started(around(slow.node).node(paid).output("receipt"))
    await slow.entered
    await host.answer(paid, { receipt: "a" })
    slow.release()
    expect((await host.settled()).output).toEqual({ receipt: "a" })
  })

  it("keeps an early delivery for one item of a map", async () => {
    const host = await started(
      overItems((each) => each.node(ask()).node(paid)),
      { items: [0, 1] }
    )
    const open = await host.waits()
    await host.answer("each[1]/paid", { receipt: "a" })
    for (const path of open) await host.answer(path, { yes: true })
    expect(await host.waits()).toEqual(["each[0]/paid"])
  })

  it("never passes on an early delivery that breaks its rule, and takes a better one", async () => {
    const checked = paid.with({ validate: ({ receipt }) => (receipt === "" ? "It is empty." : undefined) })
    const host = await started(around(ask()).node(checked).output("receipt"))
    await host.settled()
    await host.answer("paid", { receipt: "" })
    await host.answer("ask", { yes: true })
    expect(await host.settled()).toMatchObject({ status: "paused", error: null })
    const [path] = await host.waits()
    await host.answer(path, { receipt: "a" })
    expect((await host.settled()).output).toEqual({ receipt: "a" })
  })

  it("takes no delivery once the run has ended without it", async () => {
    const host = await started(around(paid.with({ skipIf: () => true })).output())
    await host.settled()
    expect(await tagOf(host.answer(paid, { receipt: "a" }))).toBe("NoSuchWait")
  })
})
