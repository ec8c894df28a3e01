import { existsSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { modelServer } from "../../src/testing/model-server.ts"
import { calls, resultsIn } from "../ai/agent-support.ts"
import { makeProject, repository } from "../cli/project.ts"

const module = join(repository, "examples/triage/flow.ts")
const ticket = `@${join(repository, "examples/triage/ticket.json")}`
const wait = "route/orders/settle/call[1]/refund:confirm"

const queued = (choice, confidence = 0.9) => ({ json: { choice, confidence } })
const lookUp = (orderId) => calls(["lookUpOrder", { orderId }])
const refund = calls(["refund", { orderId: "A-1001", cents: 4900, reason: "Cracked lid" }])
const reply = (text) => ({ json: { reply: text } })

const shop = async (script) => {
  const server = await modelServer(script)
  const project = makeProject({})
  const start = (...args) => project.start(args, server.env)
  const folder = join(project.folder, ".keyflow/refunds")
  return {
    requests: server.requests,
    start,
    run: () => start("run", module, "--id", "kettle", "--input", ticket).done,
    answer: (approved, path = wait) => start("answer", module, "kettle", path, JSON.stringify({ approved })),
    refunds: () =>
      existsSync(folder) ? readdirSync(folder).map((name) => JSON.parse(readFileSync(join(folder, name), "utf8"))) : [],
    [Symbol.asyncDispose]: () => server.close().then(project.remove)
  }
}

describe.concurrent("support-ticket triage", () => {
  it("looks the order up, pauses with the refund's arguments, and pays once though the process is killed", async () => {
    const [replies, asked] = [
      [queued("orders"), lookUp("A-1001"), refund, { hang: true }, reply("Refunded.")],
      Promise.withResolvers<void>()
    ]
    await using desk = await shop(() => {
      if (replies.length === 2) asked.resolve()
      return replies.shift()
    })
    const paused = await desk.run()
    expect(paused).toMatchObject({ status: 3, stderr: expect.stringContaining(wait) })
    expect(paused.stderr).toMatch(/customerId: "c-17"[^]*orderId: "A-1001"[^]*cents: 4900/)
    expect(desk.refunds()).toEqual([])

    const answering = desk.answer(true)
    await Promise.race([asked.promise, answering.done])
    answering.child.kill("SIGKILL")
    await answering.done
    const { status, stdout } = await desk.start("resume", module, "kettle").done
    expect([status, JSON.parse(stdout)]).toEqual([0, { queue: "orders", reply: "Refunded." }])
    expect(desk.refunds()).toMatchObject([{ orderId: "A-1001", cents: 4900 }])
    expect(desk.requests).toHaveLength(5)
    expect(resultsIn(desk.requests[4])).toEqual([
      { data: { order: { id: "A-1001", item: "Kettle", cents: 4900, status: "delivered" } } },
      { data: { refundedCents: 4900 } }
    ])
  })

  it("shows nothing of another customer's order, and pays nothing after a no", async () => {
    await using desk = await shop([queued("orders"), lookUp("A-2001"), refund, reply("We cannot refund it.")])
    await desk.run()
    expect([(await desk.answer(false).done).status, desk.refunds()]).toEqual([0, []])
    expect(resultsIn(desk.requests[3])).toMatchObject([
      { error: { message: expect.stringContaining("has no order A-2001") } },
      { error: { tag: "Rejected" } }
    ])
  })

  it("refuses a second refund of one order", async () => {
    await using desk = await shop([queued("orders"), refund, refund, reply("Refunded.")])
    await desk.run()
    await desk.answer(true, wait.replace("[1]", "[0]")).done
    await desk.answer(true).done
    expect(resultsIn(desk.requests[3])[1].error.message).toContain("refunded already")
  })

  it("leaves a ticket that the model is unsure of to people", async () => {
    await using desk = await shop([queued("orders", 0.4)])
    expect(JSON.parse((await desk.run()).stdout)).toEqual({
      queue: "general",
      reply: expect.stringContaining("support team")
    })
  })
})
