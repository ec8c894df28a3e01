import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { modelServer } from "../../src/testing/model-server.ts"
import { makeProject, repository } from "../cli/project.ts"

const file = join(repository, "examples/triage-yaml/triage.yaml")
const ticket = `@${join(repository, "examples/triage/ticket.json")}`
const wait = "route/orders/settle/true/refund:confirm"

const shop = async (orderId) => {
  const server = await modelServer([
    { json: { choice: "orders", confidence: 0.9 } },
    { json: { orderId, wantsRefund: true, reason: "Cracked lid" } }
  ])
  const project = makeProject({})
  const keyflow = (...args) => project.start(args, server.env).done
  return {
    keyflow,
    requests: server.requests,
    run: () => keyflow("run", file, "--id", "lid", "--input", ticket),
    refunds: () =>
      readdirSync(project.folder + "/.keyflow", { recursive: true, withFileTypes: true })
        .filter(({ name }) => name.endsWith(".json"))
        .map(({ parentPath, name }) => JSON.parse(readFileSync(join(parentPath, name), "utf8"))),
    [Symbol.asyncDispose]: () => server.close().then(project.remove)
  }
}

describe.concurrent("support-ticket triage in YAML", () => {
  it("refunds the order's own amount, and only once a person has confirmed it", async () => {
    await using desk = await shop("A-1001")
    expect(await desk.run()).toMatchObject({ status: 3, stderr: expect.stringMatching(/cents: 4900/) })
    expect(desk.refunds()).toEqual([])
    const { stdout } = await desk.keyflow("answer", file, "lid", wait, '{"approved":true}')
    expect(JSON.parse(stdout)).toEqual({ queue: "orders", reply: "We have refunded order A-1001 (Kettle) in full." })
    expect(desk.refunds()).toMatchObject([{ orderId: "A-1001", cents: 4900 }])
    expect(desk.requests).toHaveLength(2)
  })

  it("gives the status of an order that has not arrived, and no refund", async () => {
    await using desk = await shop("A-1002")
    expect(JSON.parse((await desk.run()).stdout).reply).toBe("Order A-1002 (Tea tin) has been shipped.")
    expect(desk.refunds()).toEqual([])
  })
})
