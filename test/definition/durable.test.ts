import { Schema as S } from "effect"
import { describe, expect, it } from "vitest"
import { define, definitions, registry } from "../../src/definition/index.ts"
import { approval, flow, node } from "../../src/index.ts"
import { answered, engines, toRest } from "../support/engines.ts"
import { count, say, tools } from "./support.ts"

const gate = { id: "gate", approval: { writes: { ok: "boolean" } } }
const saying = (text, more) =>
  define(
    {
      flow: "f",
      steps: [{ use: "say", with: { text } }, gate, { use: "count", with: { text: "{{said}} !" } }],
      ...more
    },
    tools
  )

const paused = async () => {
  const { restart } = engines()
  const first = saying("one two")
  const { id, status } = await toRest(await restart(first), first)
  expect(status).toBe("paused")
  return { id, restart }
}

describe("a paused run of a definition", () => {
  it.each([
    ["is edited", () => [define({ flow: "f", steps: ["classify"] }, tools)], {}],
    ["has another version", () => [saying("new", { version: 3 })], {}],
    ["is gone", () => [], { definitions: definitions(tools) }]
  ])("finishes under its own text when the file %s", async (_, flows, options) => {
    const { id, restart } = await paused()
    expect(await answered(await restart(flows(), options), id, "gate")).toMatchObject({
      output: { said: "one two", words: 3 }
    })
  })

  it("gives FlowChanged when one of its tools is gone", async () => {
    const { id, restart } = await paused()
    const engine = await restart(define({ flow: "f", steps: ["say"] }, registry(say)))
    await expect(answered(engine, id, "gate")).rejects.toMatchObject({
      _tag: "FlowChanged",
      message: expect.stringContaining('no tool "count"')
    })
  })

  it("notifies through a registered node", async () => {
    const told = Promise.withResolvers()
    const tell = node("tell", { reads: { text: S.String }, run: ({ text }) => told.resolve(text) })
    const notify = { use: "tell", with: { text: "{{words}} words wait at {{wait}}" } }
    const asking = define(["count", { id: "gate", approval: { reads: ["words"], notify } }], registry(count, tell))
    await toRest(await engines().open(asking), asking, { text: "a b" })
    expect(await told.promise).toBe("2 words wait at gate")
  })
})

it("keeps a prepared value's type across a restart", async () => {
  const Order = S.Struct({ at: S.Date, id: S.BigInt, note: S.optionalKey(S.String), rush: S.Boolean })
  const load = node("load", {
    writes: { order: Order },
    run: () => ({ order: { at: new Date(5), id: 7n, note: "n", rush: true } })
  })
  const keep = flow("keep", { input: { at: S.Date, id: S.BigInt, note: S.optional(S.String), rush: S.Boolean } })
    .node(approval("gate", { writes: { ok: S.Boolean } }))
    .output("at", "id", "note?", "rush")
  const given = Object.fromEntries(["at", "id", "note", "rush"].map((name) => [name, `{{order.${name}}}`]))
  const kept = define(
    { steps: ["load", { use: "keep", with: given }], output: ["at", "id", "note?", "rush"] },
    registry(load, keep)
  )
  const { restart } = engines()
  const { id } = await toRest(await restart(kept), kept)
  const { output } = await answered(await restart(kept), id, "keep/gate")
  expect(output).toEqual({ at: new Date(5), id: 7n, note: "n", rush: true })
})
