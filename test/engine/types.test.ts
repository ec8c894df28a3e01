import { expect, it } from "vitest"
import { compile, compilers } from "../builder/types/compile.ts"

const prelude = `
import { Context, Effect, Layer, Schema as S } from "effect"
import { approval, Engine, flow, openEngine } from "keyflow"
import { memory } from "keyflow/memory"
import { onEvent, schedule } from "keyflow/server"
class Rate extends Context.Service<Rate, number>()("Rate") {}
const gate = approval("gate", { writes: { ok: S.Boolean }, record: "signed" })
const gated = flow("gated", { input: { n: S.Number } }).node(gate).output("ok")
const needy = flow("needy").node("n", { run: () => Effect.asVoid(Rate) }).output()
const store = memory()
const engine = await openEngine({ flows: [gated], store })
`
const cases = {
  "a missing service": [
    "await openEngine({ flows: [gated, needy], store })",
    "await openEngine({ flows: [gated, needy], store, services: Layer.succeed(Rate, 1) })",
    "services"
  ],
  "a service that a Layer lacks": [
    "Effect.runFork(Layer.launch(Layer.provide(Engine.layer({ flows: [needy] }), store)))",
    "Effect.runFork(Layer.launch(Layer.provide(Engine.layer({ flows: [gated] }), store)))",
    "Rate"
  ],
  "registering a flow without its services": ["await engine.register(needy)", "await engine.register(gated)", "Rate"],
  "a wrong input": [`await engine.start(gated, { n: "1" })`, "await engine.start(gated, { n: 1 })", "'number'"],
  "a schedule without its flow's input": [
    `schedule(gated, { cron: "0 9 * * *" })`,
    `schedule(gated, { cron: "0 9 * * *", input: (tick) => ({ n: tick.getTime() }) })`,
    "'input'"
  ],
  "an event that gives a wrong input": [
    `onEvent("seen", { data: S.String, start: gated, input: (text) => ({ n: text }) })`,
    `onEvent("seen", { data: S.String, start: gated, input: (text) => ({ n: text.length }) })`,
    "'number'"
  ],
  "a wrong answer": [
    `await engine.answer("id", gate, { ok: "yes" })`,
    `await engine.answer("id", gate, { ok: true })`,
    "'boolean'"
  ],
  "a wrong use of the output": [
    "(await engine.settled(await engine.start(gated, { n: 1 }))).output!.ok satisfies string",
    "(await engine.settled(await engine.start(gated, { n: 1 }))).output!.ok satisfies boolean",
    "'boolean'"
  ]
}

it.each(compilers)("TypeScript %s refuses each mistake with an engine, and accepts its twin", async (compiler) => {
  const sources = Object.entries(cases).flatMap(([name, [wrong, right]]) => [
    [name, `${prelude};${wrong}`],
    [`${name} twin`, `${prelude};${right}`]
  ])
  const found = await compile(Object.fromEntries(sources), compiler)
  for (const [name, [, , words]] of Object.entries(cases)) {
    expect
      .soft(
        found[name].map(({ message }) => message),
        name
      )
      .toEqual([expect.stringContaining(words)])
    expect.soft(found[`${name} twin`], name).toEqual([])
  }
})
