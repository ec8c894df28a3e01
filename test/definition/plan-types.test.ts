import { beforeAll, describe, expect, it } from "vitest"
import { compile, compilers } from "../builder/types/compile.ts"

const prelude = `import { Context, Data, Effect, Schema as S } from "effect"
import { type Durable, flow, node, runPromise, type SomeNode } from "keyflow"
import type { Model, ModelError, ModelObject } from "keyflow/ai"
import { type ExecutionLimit, plan } from "keyflow/definition"
class Db extends Context.Service<Db, { n: number }>()("Db") {}
class Oops extends Data.TaggedError("Oops") {}
declare const own: ModelObject
const find = node("find", { reads: { user: S.String }, run: () => Effect.andThen(Db, new Oops()) })
const idle = node("idle", { run: () => {} })
const base = { reads: { user: S.String }, writes: { reply: S.String }, goal: "", maxSteps: 3 }
type Same<A, B> = [A, B] extends [B, A] ? true : false
type Has<N extends SomeNode, E, R> = [Same<N["~node"]["error"], ModelError | ExecutionLimit | E>, Same<N["~node"]["services"], R>]
export { base, find, flow, idle, own, plan, runPromise, type Durable, type Has, type Model }
`

const has = (options, types) => `const p = plan("p", { ...base, ${options} })
export const ok: Has<typeof p, ${types}> = [true, true]`

const accepted = {
  "its tools' errors and services": has("tools: [find, idle]", "Oops, Model | Db"),
  "Durable for a tool that sends": has("tools: [idle.with({ sends: true })]", "never, Model | Durable"),
  "no Durable for one that sends unasked": has("tools: [idle.with({ sends: true, confirm: false })]", "never, Model"),
  "a typed goal and typed writes": `const p = plan("p", {
    reads: { user: S.String }, writes: { reply: S.String }, goal: ({ user }) => user.trim(), tools: [idle], maxSteps: 2, model: own })
  export const out: Promise<{ reply: string }> = runPromise(flow("f", { input: { user: S.String } }).node(p).output("reply"), { user: "" })`
}

const refused = {
  'two tools called "find"': `plan("p", { ...base, tools: [find, idle, find] })`,
  prompt: `plan("p", { ...base, tools: [idle], prompt: () => "" })`,
  engine: `const p = plan("p", { ...base, tools: [idle], model: own, confirm: true })
  void runPromise(flow("f", { input: { user: S.String } }).node(p).output("reply"), { user: "" })`
}

describe.each(compilers)("a plan's type in TypeScript %s", (compiler) => {
  let found

  beforeAll(async () => {
    const sources = Object.entries({ ...accepted, ...refused }).map(([name, code]) => [name, prelude + code])
    found = await compile(Object.fromEntries(sources), compiler)
  })

  it.each(Object.keys(accepted))("has %s", (name) => expect(found[name]).toEqual([]))

  it.each(Object.keys(refused))("is refused with: %s", (words) => {
    expect(found[words]).toMatchObject([{ message: expect.stringContaining(words) }])
  })
})
