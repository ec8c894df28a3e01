import { Schedule, Schema as S } from "effect"
import { describe, expect, it } from "vitest"
import { flow, node, runPromise, sleep } from "../../src/index.ts"
import { boom, rejection, turn } from "../support/running.ts"
import { ask, clockAhead, held, noting, started, stillClock } from "./waits-support.ts"

const hour = 3_600_000

const followed = (step, log = []) => flow("f").node(step).node(noting("after", log))

describe("a sleep", () => {
  it("keeps its time across restarts, and is no question", async () => {
    const log = []
    const earliest = Date.now()
    const host = await started(followed(sleep("nap", { duration: "3 hours" }), log).output())
    const { wakeAt, ...run } = await host.settled()
    expect(run).toMatchObject({ status: "paused", waits: [] })
    expect(wakeAt - 3 * hour).toSatisfy((start) => start >= earliest && start <= Date.now())
    expect((await rejection(host.answer("nap", {})))._tag).toBe("NoSuchWait")
    await host.restart("2 hours")
    expect([await host.settled(), log]).toMatchObject([{ status: "paused", wakeAt }, []])
    await host.restart("1 hour")
    await host.seen("run.completed")
    expect(log).toEqual(["after"])
  })

  it("works out its date once, though the run goes on for another reason", async () => {
    let calls = 0
    const at = new Date(Date.now() + hour)
    const nap = sleep("nap", { reads: { at: S.Date }, until: (input) => (calls++, input.at) })
    const arms = { a: (arm) => arm.node(nap), b: (arm) => arm.node(ask()) }
    const host = await started(
      flow("f", { input: { at: S.Date } })
        .parallel("p", { arms })
        .output(),
      { at }
    )
    await host.settled()
    await host.restart()
    await host.answer("p/b/ask", { yes: true })
    expect(await host.settled()).toMatchObject({ status: "paused", wakeAt: at.getTime() })
    await host.restart("1 hour")
    expect([(await host.settled()).status, calls]).toEqual(["completed", 1])
  })

  it("is woken by an engine that stays open", async () => {
    const { clock, pass } = await stillClock()
    const host = await started(followed(sleep("nap", { duration: "2 minutes" })).output(), {}, { clock })
    await host.seen("run.paused")
    await pass("119 seconds")
    expect((await host.engine.get("r")).status).not.toBe("completed")
    await pass("5 seconds")
    expect((await host.seen("run.completed")).time).toBeGreaterThanOrEqual(120_000)
  })

  it("ends at once if its date has passed, in memory too", async () => {
    const past = followed(sleep("nap", { until: () => new Date(0) })).output()
    expect((await (await started(past)).settled()).status).toBe("completed")
    expect(await runPromise(past, {})).toEqual({})
  })

  it("fails its node if it is given no valid date", async () => {
    const host = await started(followed(sleep("nap", { until: () => new Date(NaN) })).output())
    expect((await host.settled()).error).toMatchObject({ _tag: "NodeFailed", path: "nap" })
  })
})

describe("a deadline", () => {
  const declined = { on: ["WaitExpired"], use: () => ({ yes: false }) }

  it("keeps its time across restarts, then fails the run with WaitExpired", async () => {
    const host = await started(followed(ask({ deadline: "3 hours" })).output())
    const [{ deadline, since }] = (await host.settled()).waits
    expect(deadline - since).toBeCloseTo(3 * hour, -4)
    await host.restart("2 hours")
    expect(await host.settled()).toMatchObject({ wakeAt: deadline, waits: [{ deadline }] })
    await host.restart("1 hour")
    expect(await host.settled()).toMatchObject({
      status: "failed",
      error: { _tag: "WaitExpired", path: "ask" },
      waits: []
    })
  })

  it("refuses a late answer though no engine was running, and its fallback applies", async () => {
    const host = await started(followed(ask({ deadline: "1 hour", fallback: declined })).output("yes"))
    await host.settled()
    await host.restart("2 hours", { recover: false })
    expect((await rejection(host.answer("ask", { yes: true })))._tag).toBe("NoSuchWait")
    expect((await host.settled()).output).toEqual({ yes: false })
  })

  it("passes while a sibling runs on", async () => {
    const { clock, pass } = await stillClock()
    const slow = held("slow")
    const arms = {
      a: (arm) => arm.node(ask({ deadline: "1 minute", fallback: declined })),
      b: (arm) => arm.node(slow.node)
    }
    const host = await started(flow("f").parallel("p", { arms }).output("yes"), {}, { clock })
    await Promise.all([slow.entered, host.seen("wait.opened")])
    await pass("1 minute")
    await host.seen("node.completed", "p/a/ask")
    slow.release()
    expect([(await host.settled()).output, slow.steps.length]).toEqual([{ yes: false }, 1])
  })

  it("is final, so a subflow around it is not retried", async () => {
    const log = []
    const sub = flow("sub")
      .node(noting("before", log))
      .node(ask({ deadline: "1 hour" }))
      .output("yes")
    const host = await started(
      flow("f")
        .node(sub.with({ retry: { times: 1, delay: 0 } }))
        .output("yes")
    )
    await host.settled()
    await host.restart("2 hours")
    expect([await host.settled(), log]).toMatchObject([{ error: { _tag: "WaitExpired" }, waits: [] }, ["sub/before"]])
  })

  it("starts afresh when the run that it failed is resumed", async () => {
    const host = await started(followed(ask({ deadline: "1 hour" })).output())
    await host.settled()
    await host.restart("2 hours")
    await host.settled()
    await host.engine.resume("r")
    expect(await host.waits()).toEqual(["ask:again[1]"])
  })

  it("has no hold on a wait that was answered in time", async () => {
    const host = await started(
      followed(ask({ deadline: "1 hour" }))
        .node(sleep("nap", { duration: "5 hours" }))
        .output("yes")
    )
    await host.settled()
    await host.answer("ask", { yes: true })
    expect((await host.settled()).wakeAt).toBeGreaterThan(Date.now() + 4 * hour)
    await host.restart("6 hours")
    expect((await host.settled()).output).toEqual({ yes: true })
  })

  it("and an answer that races it have one winner", async () => {
    const winners = new Set()
    const pause = async (turns) => {
      for (let count = 0; count < turns; count++) await (count < 10 ? undefined : turn())
    }
    for (let lead = -20; lead <= 20; lead++) {
      const log = []
      const raced = followed(ask({ deadline: "1 hour", fallback: declined }), log).output("yes")
      const host = await started(raced, {}, { recover: false })
      await host.settled()
      // One engine is just before the deadline, and the other just past it.
      const late = await host.open({ clock: clockAhead(hour) })
      const [answer] = await Promise.allSettled([
        pause(-lead).then(() => host.answer("ask", { yes: true })),
        pause(lead).then(() => late.settled("r"))
      ])
      const won = answer.status === "fulfilled"
      expect(answer.reason?._tag).toBe(won ? undefined : "NoSuchWait")
      expect([(await late.settled("r")).output, log]).toEqual([{ yes: won }, ["after"]])
      winners.add(won)
    }
    expect(winners).toEqual(new Set([true, false]))
  })
})

describe("a reminder", () => {
  const reminding = (notices) =>
    followed(
      ask({ notify: (_, step) => void notices.push(step), remindAfter: "3 hours", deadline: "9 hours" })
    ).output()

  it("is sent once, at its time, across restarts", async () => {
    const notices = []
    const host = await started(reminding(notices))
    const counts = []
    for (const later of ["2 hours", "1 hour", "4 hours", 0]) {
      expect(await host.waits()).toEqual(["ask"])
      counts.push(notices.length)
      await host.restart(later)
    }
    const { wakeAt, waits } = await host.settled()
    expect(wakeAt).toBe(waits[0].deadline)
    await host.answer("ask", { yes: true })
    expect([(await host.settled()).status, counts]).toEqual(["completed", [1, 1, 2, 2]])
    expect(notices).toMatchObject([{ reminder: false }, { reminder: true, wait: "ask", path: "ask:reminder" }])
    expect(notices[1].idempotencyKey).not.toBe(notices[0].idempotencyKey)
  })

  it.each([
    ["been answered", "4 hours", (host) => host.answer("ask", { yes: true }), "completed"],
    ["expired", "10 hours", () => {}, "failed"]
  ])("that is overdue is not sent once the wait has %s", async (_, later, act, status) => {
    const notices = []
    const host = await started(reminding(notices))
    await host.settled()
    await host.restart(later, { recover: false })
    await act(host)
    expect([(await host.settled()).status, notices.length]).toEqual([status, 1])
  })
})

describe("a retry", () => {
  it.each([
    ["times", { times: 2, delay: "2 hours" }],
    ["a schedule", Schedule.max([Schedule.spaced("2 hours"), Schedule.recurs(2)])]
  ])("by %s keeps its count and its delay across restarts", async (_, retry) => {
    const attempts = []
    const host = await started(
      followed(node("call", { retry, run: (__, step) => (attempts.push(step.attempt), boom()) })).output()
    )
    const states = []
    for (let hours = 0; hours <= 4; hours++) {
      states.push(`${(await host.settled()).status} after ${attempts.length}`)
      await host.restart("61 minutes")
    }
    expect(states).toEqual(["paused after 1", "paused after 1", "paused after 2", "paused after 2", "failed after 3"])
    expect(attempts).toEqual([1, 2, 3])
  })

  it("keeps a short delay that a restart interrupts", async () => {
    const { clock, pass } = await stillClock()
    const times = []
    const run = () => times.push(clock.currentTimeMillisUnsafe()) === 1 && boom()
    const host = await started(
      followed(node("call", { retry: { times: 1, delay: "30 seconds" }, run })).output(),
      {},
      { clock }
    )
    await host.seen("attempt.failed")
    await pass("10 seconds")
    await host.restart()
    await host.seen("run.resumed")
    await pass("20 seconds")
    await host.seen("run.completed")
    expect(times).toEqual([0, 30_000])
  })
})

describe("a subflow's timeout", () => {
  it("does not count a wait or a sleep across restarts", async () => {
    const sub = followed(ask())
      .node(sleep("nap", { duration: "1 day" }))
      .output("yes")
    const host = await started(
      flow("outer")
        .node(sub.with({ timeout: "1 minute" }))
        .output("yes")
    )
    await host.settled()
    await host.restart("1 day")
    await host.answer("f/ask", { yes: true })
    expect((await host.settled()).status).toBe("paused")
    await host.restart("1 day")
    expect((await host.settled()).output).toEqual({ yes: true })
  })

  it("does not count a wait while a sibling keeps the run in memory, but counts the work after it", async () => {
    const { clock, pass } = await stillClock()
    const [sibling, work] = [held("sibling"), held("work")]
    const sub = flow("sub").node(ask()).node(work.node).output().with({ timeout: "10 seconds" })
    const arms = { a: (arm) => arm.node(sub), b: (arm) => arm.node(sibling.node) }
    const host = await started(flow("f").parallel("p", { arms }).output(), {}, { clock })
    await Promise.all([sibling.entered, host.seen("wait.opened")])
    await turn()
    await pass("1 minute")
    await host.answer("p/a/sub/ask", { yes: true })
    await work.entered
    await pass("9 seconds")
    expect(work.steps[0].signal.aborted).toBe(false)
    await pass("1 second")
    expect((await host.settled()).error).toMatchObject({ _tag: "NodeTimeout", path: "p/a/sub" })
  })
})
