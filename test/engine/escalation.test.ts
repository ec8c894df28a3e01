import { Schema as S } from "effect"
import { describe, expect, it } from "vitest"
import { flow, node } from "../../src/index.ts"
import { boom, rejection } from "../support/running.ts"
import { ask, beside, held, noting, started } from "./waits-support.ts"

/** A run whose node `pay` fails that many times, and escalates. */
const failing = async (failures, options = {}) => {
  const steps = []
  const pay = node("pay", {
    reads: { total: S.Number },
    writes: { paidOn: S.Date },
    onFailure: "escalate",
    run: (_, step) => (steps.push(step) <= failures ? boom("The bank is down") : { paidOn: new Date(1) }),
    ...options
  })
  const host = await started(
    flow("f", { input: { total: S.Number } })
      .node(pay)
      .output("paidOn"),
    { total: 7 }
  )
  await host.settled()
  await host.restart()
  return { host, steps }
}

const first = "pay:escalation[0]"

describe("an escalation", () => {
  it("opens once retries are spent, and shows the reads and the error", async () => {
    const { host, steps } = await failing(9, { retry: { times: 2, delay: 0 } })
    const error = { message: expect.stringContaining("The bank is down") }
    expect(await host.settled()).toMatchObject({
      status: "paused",
      waits: [{ path: first, kind: "escalation", reads: { total: 7 }, error }]
    })
    expect(steps).toHaveLength(3)
  })

  it("answered with retry runs the node again, with the same key", async () => {
    const { host, steps } = await failing(1)
    await host.answer(first, { action: "retry" })
    expect((await host.settled()).output).toEqual({ paidOn: new Date(1) })
    expect(steps.map(({ attempt }) => attempt)).toEqual([1, 2])
    expect(steps[1].idempotencyKey).toBe(steps[0].idempotencyKey)
  })

  it("answered with retry counts on, in a run that has never left memory", async () => {
    const [attempts, busy] = [[], held("busy")]
    const pay = node("pay", {
      onFailure: "escalate",
      run: (_, { attempt }) => (attempts.push(attempt) === 1 ? boom() : undefined)
    })
    const host = await started(
      beside(
        (arm) => arm.node(pay),
        (arm) => arm.node(busy.node)
      )
    )
    await expect.poll(() => host.engine.countWaits()).toBe(1)
    await host.answer(`both/left/${first}`, { action: "retry" })
    await host.seen("node.completed", "both/left/pay")
    busy.release()
    expect([(await host.settled()).status, attempts]).toEqual(["completed", [1, 2]])
  })

  it.each([
    [new Date(5), false],
    [new Date(5).toISOString(), true]
  ])("answered with supply takes those writes (%j)", async (paidOn, json) => {
    const { host, steps } = await failing(9)
    await host.answer(first, { action: "supply", writes: { paidOn } }, { json })
    expect((await host.settled()).output).toEqual({ paidOn: new Date(5) })
    expect(await host.seen("node.completed", "pay")).toMatchObject({ via: "person" })
    expect(steps).toHaveLength(1)
  })

  it("answered with giveUp fails the run with the node's error, and only then undoes it", async () => {
    const undone = []
    const { host } = await failing(9, { compensate: (input) => void undone.push(input) })
    expect(undone).toEqual([])
    await host.answer(first, { action: "giveUp" })
    expect(await host.settled()).toMatchObject({ status: "failed", error: { _tag: "NodeFailed", path: "pay" } })
    expect(undone).toEqual([{ total: 7 }])
  })

  it.each([
    { action: "shrug" },
    { action: "supply" },
    { action: "supply", writes: { paidOn: 5 } },
    { action: "supply", writes: { paidOn: new Date(0) } }
  ])("stays open after the answer %j", async (bad) => {
    const { host } = await failing(9, { validate: ({ paidOn }) => (paidOn.getTime() > 0 ? undefined : "Too early.") })
    expect((await rejection(host.answer(first, bad)))._tag).toBe("InvalidInput")
    expect(await host.waits()).toEqual([first])
  })

  it("is not answered by a late answer to an earlier one", async () => {
    const { host, steps } = await failing(2)
    await host.answer(first, { action: "retry" })
    expect(await host.waits()).toEqual(["pay:escalation[1]"])
    await host.restart()
    await host.answer(first, { action: "retry" })
    expect((await rejection(host.answer(first, { action: "giveUp" })))._tag).toBe("AlreadyAnswered")
    expect([await host.waits(), steps.length]).toEqual([["pay:escalation[1]"], 2])
    await host.answer("pay:escalation[1]", { action: "retry" })
    expect([(await host.settled()).status, steps.length]).toEqual(["completed", 3])
  })

  it("opens at a new path when a run that gave up is resumed and fails again", async () => {
    const { host, steps } = await failing(9)
    await host.answer(first, { action: "giveUp" })
    await host.settled()
    await host.engine.resume("r")
    expect([await host.waits(), steps.length]).toEqual([["pay:escalation[1]"], 2])
  })

  it("comes after a fallback that has failed too", async () => {
    let fallbacks = 0
    const { host } = await failing(1, { fallback: () => (fallbacks++, boom("So is the other")) })
    expect([await host.waits(), fallbacks]).toEqual([[first], 1])
    await host.answer(first, { action: "retry" })
    expect((await host.settled()).status).toBe("completed")
  })

  it("of a subflow, when retried, goes on from the failed step", async () => {
    const log = []
    const flaky = node("flaky", { run: (_, step) => log.push(step.path) === 2 && boom() })
    const sub = flow("sub").node(noting("done", log)).node(ask()).node(flaky).output("yes")
    const host = await started(
      flow("f")
        .node(sub.with({ onFailure: "escalate" }))
        .output("yes")
    )
    await host.settled()
    await host.answer("sub/ask", { yes: true })
    expect(await host.waits()).toEqual(["sub:escalation[0]"])
    await host.restart()
    await host.answer("sub:escalation[0]", { action: "retry" })
    expect((await host.settled()).output).toEqual({ yes: true })
    expect(log).toEqual(["sub/done", "sub/flaky", "sub/flaky"])
  })

  it("does not overrule a refusal", async () => {
    const host = await started(
      flow("f")
        .node(ask({ require: "yes", onFailure: "escalate" }))
        .output("yes")
    )
    await host.settled()
    await host.answer("ask", { yes: false })
    expect(await host.settled()).toMatchObject({ status: "failed", error: { _tag: "Rejected" }, waits: [] })
  })

  it("of one item leaves the others to finish", async () => {
    const double = node("double", {
      reads: { item: S.Number },
      writes: { twice: S.Number },
      onFailure: "escalate",
      run: ({ item }) => (item === 2 ? boom() : { twice: item * 2 })
    })
    const each = {
      over: "items",
      as: "item",
      concurrency: 1,
      body: (body) => body.node(double),
      collect: { all: "twice" }
    }
    const host = await started(
      flow("f", { input: { items: S.Array(S.Number) } })
        .map("each", each)
        .output("all"),
      { items: [1, 2, 3] }
    )
    expect(await host.waits()).toEqual(["each[1]/double:escalation[0]"])
    await host.seen("node.completed", "each[2]/double")
    await host.answer("each[1]/double:escalation[0]", { action: "supply", writes: { twice: 0 } })
    expect((await host.settled()).output).toEqual({ all: [2, 0, 6] })
  })
})

describe("an attempt that a closing engine cut off", () => {
  it('with onCrash: "escalate" runs again only when a person says so', async () => {
    const pay = held("pay", { onCrash: "escalate" })
    const host = await started(flow("f").node(pay.node).output())
    await pay.entered
    await host.restart()
    expect((await host.settled()).waits).toMatchObject([{ path: first, error: { _tag: "Crashed" } }])
    expect(pay.steps).toHaveLength(1)
    pay.release()
    await host.answer(first, { action: "retry" })
    expect([(await host.settled()).status, pay.steps.length]).toEqual(["completed", 2])
  })

  it('is no failure, so onFailure: "escalate" asks nobody', async () => {
    const pay = held("pay", { onFailure: "escalate" })
    const host = await started(flow("f").node(pay.node).output())
    await pay.entered
    await host.restart(0, { recover: false })
    pay.release()
    expect([(await host.settled()).status, pay.steps.length]).toEqual(["completed", 2])
  })
})
