import { Schema as S } from "effect"
import { describe, expect, it } from "vitest"
import { approval, flow, node, runPromise } from "../../src/index.ts"
import { boom, rejection } from "../support/running.ts"
import { around, ask, beside, noting, overItems, started, tagOf } from "./waits-support.ts"

describe("an approval", () => {
  it("shows its reads and the form of its answer, which becomes its writes", async () => {
    const wait = approval("ask", { description: "When?", reads: { sum: S.Number }, writes: { day: S.Date } })
    const placed = wait.with({ reads: { sum: "total" }, writes: { day: "payDay" } })
    const host = await started(
      flow("f", { input: { total: S.Number } })
        .node(placed)
        .output("payDay"),
      { total: 7 }
    )
    await host.settled()
    await host.restart()
    expect(await host.settled()).toMatchObject({
      status: "paused",
      waits: [{ path: "ask", kind: "approval", description: "When?", reads: { sum: 7 }, answer: { required: ["day"] } }]
    })
    await host.answer(placed, { day: new Date(5) })
    expect(await host.settled()).toMatchObject({ status: "completed", output: { payDay: new Date(5) }, waits: [] })
  })

  it("fails the run with Rejected when a required answer is false", async () => {
    const log = []
    const host = await started(around(ask({ require: "yes" }), log).output())
    await host.settled()
    await host.answer("ask", { yes: false })
    expect(await host.settled()).toMatchObject({
      status: "failed",
      error: { _tag: "Rejected", path: "ask" },
      waits: []
    })
    expect(log).toEqual(["before"])
  })

  it("is asked again, at a new path, when the run that it failed is resumed", async () => {
    const log = []
    const host = await started(around(ask({ require: "yes" }), log).output("yes"))
    for (const path of ["ask", "ask:again[1]"]) {
      expect(await host.waits()).toEqual([path])
      await host.answer(path, { yes: false })
      expect((await host.settled()).status).toBe("failed")
      await host.restart()
      await host.engine.resume("r")
    }
    expect(await host.waits()).toEqual(["ask:again[2]"])
    expect(await tagOf(host.answer("ask", { yes: true }))).toBe("AlreadyAnswered")
    await host.answer("ask:again[2]", { yes: true })
    expect((await host.settled()).output).toEqual({ yes: true })
    expect(log).toEqual(["before", "after"])
  })

  it.each([
    [{ by: "finance" }, "finance"],
    [undefined, null]
  ])("records who answered, and when (%j)", async (options, by) => {
    const host = await started(around(ask({ record: "signed" })).output("signed"))
    expect((await host.settled()).waits[0].answer.properties).not.toHaveProperty("signed")
    const earliest = Date.now()
    expect(await tagOf(host.answer("ask", { yes: true, signed: { by: "x", at: new Date(0) } }))).toBe("InvalidInput")
    await host.answer("ask", { yes: true }, options)
    const { signed } = (await host.settled()).output
    expect(signed.by).toBe(by)
    expect(signed.at.getTime()).toBeGreaterThanOrEqual(earliest)
  })

  it("is not asked when it is skipped", async () => {
    const host = await started(around(ask({ skipIf: () => true })).output("yes?"))
    expect(await host.settled()).toMatchObject({ status: "completed", waits: [] })
  })

  it("can be the fallback of a node", async () => {
    let calls = 0
    const judge = node("judge", { writes: { yes: S.Boolean }, run: () => (calls++, boom()), fallback: ask() })
    const host = await started(around(judge).output("yes"))
    expect(await host.waits()).toEqual(["judge:fallback"])
    await host.restart()
    await host.answer("judge:fallback", { yes: true })
    expect((await host.settled()).output).toEqual({ yes: true })
    expect(calls).toBe(1)
  })

  it("undoes the steps before it when it is refused after a restart", async () => {
    const undone = []
    const book = node("book", {
      writes: { seat: S.Number },
      run: () => ({ seat: 4 }),
      compensate: (_, writes) => void undone.push(writes)
    })
    const host = await started(
      flow("f")
        .node(book)
        .node(ask({ require: "yes" }))
        .output()
    )
    await host.settled()
    await host.restart()
    expect(undone).toEqual([])
    await host.answer("ask", { yes: false })
    expect((await host.settled()).status).toBe("failed")
    expect(undone).toEqual([{ seat: 4 }])
  })

  it("is refused outside an engine, before any node runs", async () => {
    const log = []
    expect((await rejection(runPromise(around(ask(), log).output(), {}))).message).toContain("only in an engine")
    expect(log).toEqual([])
  })
})

describe("an answer", () => {
  it("given twice is a no-op, and another one is AlreadyAnswered, even after the end", async () => {
    const log = []
    const host = await started(around(ask(), log).output("yes"))
    await host.settled()
    await Promise.all([host.answer("ask", { yes: true }), host.answer("ask", { yes: true })])
    expect(await tagOf(host.answer("ask", { yes: false }))).toBe("AlreadyAnswered")
    await host.settled()
    await host.restart()
    await host.answer("ask", { yes: true })
    expect(await tagOf(host.answer("ask", { yes: false }))).toBe("AlreadyAnswered")
    expect(await host.settled()).toMatchObject({ status: "completed", output: { yes: true } })
    expect(log).toEqual(["before", "after"])
  })

  it.each(["nowhere", "before", "later", ""])("to %j, where no wait is open, is NoSuchWait", async (path) => {
    const host = await started(around(ask()).node(approval("later", {})).output())
    await host.settled()
    expect(await tagOf(host.answer(path, {}))).toBe("NoSuchWait")
    expect(await host.waits()).toEqual(["ask"])
  })

  it.each([[{ yes: "yes" }], [{}], [null], [{ yes: false }]])(
    "of %j is InvalidInput, and settles nothing",
    async (bad) => {
      const validate = ({ yes }, { total }) => (yes || total > 5 ? undefined : "Small sums always pass.")
      const host = await started(around(ask({ reads: { total: S.optional(S.Number) }, validate })).output("yes"), {
        total: 3
      })
      await host.settled()
      await host.restart()
      const error = await rejection(host.answer("ask", bad))
      expect(error._tag).toBe("InvalidInput")
      expect(error.message.includes("Small sums always pass.")).toBe(bad?.yes === false)
      expect(await host.waits()).toEqual(["ask"])
      await host.answer("ask", { yes: true })
      expect((await host.settled()).output).toEqual({ yes: true })
    }
  )

  it("by node is AmbiguousWait in a map or a loop, even when one wait is open", async () => {
    const wait = ask()
    const looped = flow("f")
      .loop("each", { max: 3, onLimit: "fail", until: "yes", body: (round) => round.node(wait) })
      .output()
    for (const host of [
      await started(
        overItems((each) => each.node(wait)),
        { items: [1] }
      ),
      await started(looped)
    ]) {
      await host.settled()
      expect(await tagOf(host.answer(wait, { yes: true }))).toBe("AmbiguousWait")
      expect(await host.waits()).toEqual(["each[0]/ask"])
    }
  })

  it("by node finds a wait inside a subflow and an arm", async () => {
    const wait = ask()
    const host = await started(
      beside(
        (arm) => arm.node(flow("sub").node(wait).output()),
        (arm) => arm
      )
    )
    await host.settled()
    await host.answer(wait, { yes: true })
    expect((await host.settled()).status).toBe("completed")
  })

  it.each(["a/b", "a[0]", "a:again[1]", "[]", ""])(
    "reaches a wait in an arm named %j, by path and by node",
    async (name) => {
      const [first, second] = [ask(), approval("second", {})]
      const arms = { [name]: (arm) => arm.node(first).node(second) }
      const host = await started(
        flow("f")
          .branch("b", { choose: () => name, arms })
          .output()
      )
      await host.answer((await host.waits())[0], { yes: true })
      await host.settled()
      await host.answer(second, {})
      expect((await host.settled()).status).toBe("completed")
    }
  )

  it("to a cancelled run is NoSuchWait", async () => {
    const host = await started(around(ask()).output())
    await host.settled()
    await host.engine.cancel("r")
    expect(await tagOf(host.answer("ask", { yes: true }))).toBe("NoSuchWait")
    expect(await host.settled()).toMatchObject({ status: "cancelled", waits: [] })
  })
})

describe("confirm", () => {
  const paying = (log, options) =>
    flow("f", { input: { total: S.Number } })
      .node(noting("pay", log, { reads: { total: S.Number }, confirm: true, ...options }))
      .output()

  it("shows the node's reads, and runs it only when approved", async () => {
    const log = []
    const host = await started(paying(log), { total: 7 })
    expect((await host.settled()).waits).toMatchObject([{ path: "pay:confirm", kind: "confirm", reads: { total: 7 } }])
    expect(log).toEqual([])
    await host.restart()
    await host.answer("pay:confirm", { approved: true })
    expect((await host.settled()).status).toBe("completed")
    expect(log).toEqual(["pay"])
  })

  it("when refused, neither runs the node, nor retries or undoes it", async () => {
    const log = []
    const host = await started(paying(log, { retry: { times: 2, delay: 0 }, compensate: () => log.push("undo") }), {
      total: 7
    })
    await host.settled()
    await host.answer("pay:confirm", { approved: false })
    expect(await host.settled()).toMatchObject({ status: "failed", error: { _tag: "Rejected" } })
    expect(log).toEqual([])
  })

  it("asks again when the run that a refusal failed is resumed", async () => {
    const log = []
    const host = await started(paying(log), { total: 7 })
    await host.settled()
    await host.answer("pay:confirm", { approved: false })
    await host.settled()
    await host.engine.resume("r")
    expect([await host.waits(), log]).toEqual([["pay:confirm:again[1]"], []])
    await host.answer("pay:confirm:again[1]", { approved: true })
    expect([(await host.settled()).status, log]).toEqual(["completed", ["pay"]])
  })

  it("when refused and skipped, undoes nothing and goes on", async () => {
    const log = []
    const host = await started(paying(log, { onFailure: "skip", compensate: () => log.push("undo") }), { total: 7 })
    await host.settled()
    await host.answer("pay:confirm", { approved: false })
    expect([(await host.settled()).status, log]).toEqual(["completed", []])
  })

  it("asks before a node that is a fallback", async () => {
    const log = []
    const host = await started(
      around(node("try", { run: () => boom(), fallback: noting("pay", log, { confirm: true }) })).output()
    )
    expect([await host.waits(), log]).toEqual([["try:fallback:confirm"], []])
    await host.restart()
    await host.answer("try:fallback:confirm", { approved: true })
    expect([(await host.settled()).status, log]).toEqual(["completed", ["try:fallback"]])
  })

  it("asks once for all of a node's attempts", async () => {
    const run = (_, { attempt }) => attempt < 3 && boom()
    const host = await started(paying([], { run, retry: { times: 2, delay: 0 } }), { total: 7 })
    await host.settled()
    await host.answer("pay:confirm", { approved: true })
    expect((await host.settled()).status).toBe("completed")
  })

  it("does not ask about a node that is skipped", async () => {
    const host = await started(paying([], { skipIf: () => true }), { total: 7 })
    expect((await host.settled()).status).toBe("completed")
  })

  it("guards a whole subflow", async () => {
    const log = []
    const host = await started(
      flow("f")
        .node(around(ask(), log).output().with({ id: "sub", confirm: true }))
        .output()
    )
    expect([await host.waits(), log]).toEqual([["sub:confirm"], []])
    await host.answer("sub:confirm", { approved: true })
    expect(await host.waits()).toEqual(["sub/ask"])
    await host.restart()
    await host.answer("sub/ask", { yes: true })
    expect((await host.settled()).status).toBe("completed")
    expect(log).toEqual(["sub/before", "sub/after"])
  })
})
