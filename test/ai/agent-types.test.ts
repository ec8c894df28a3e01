import { beforeAll, describe, expect, it } from "vitest"
import { compile, compilers } from "../builder/types/compile.ts"

const prelude = `import { Context, Data, Effect, Schema as S } from "effect"
import { approval, type Durable, flow, node, runPromise, type SomeNode } from "keyflow"
import { agent, type Model, type ModelError, type ModelObject, type TurnLimit } from "keyflow/ai"
class Db extends Context.Service<Db, { n: number }>()("Db") {}
class Oops extends Data.TaggedError("Oops") {}
declare const own: ModelObject
const find = node("find", { reads: { user: S.String }, run: () => Effect.andThen(Db, new Oops()) })
const ask = approval("ask", { writes: { ok: S.Boolean } })
const base = { reads: { user: S.String, n: S.Number, tag: S.optional(S.String) }, writes: { reply: S.String }, prompt: () => "", maxTurns: 3 }
type Same<A, B> = [A, B] extends [B, A] ? true : false
type Has<N extends SomeNode, E, R> = [Same<N["~node"]["error"], ModelError | TurnLimit | E>, Same<N["~node"]["services"], R>]
export { agent, ask, base, find, flow, own, runPromise, type Durable, type Has, type Model }
`

const has = (options, types) => `const a = agent("a", { ...base, ${options} })
export const ok: Has<typeof a, ${types}> = [true, true]`

const accepted = {
  "its tools' services and none of their errors": has(`tools: [find], given: ["user"]`, "never, Model | Db"),
  "Durable for an approval": has("tools: [ask]", "never, Model | Durable"),
  "Durable for a confirmed tool": has("tools: [find.with({ confirm: true })]", "never, Model | Db | Durable"),
  "Durable for a tool that sends": has("tools: [find.with({ sends: true })]", "never, Model | Db | Durable"),
  "Durable for a node that is defined as sending": has(
    `tools: [node("n", { sends: true, run: () => {} })]`,
    "never, Model | Durable"
  ),
  "no Durable for one that sends unasked": has(
    "tools: [find.with({ sends: true }).with({ confirm: false })]",
    "never, Model | Db"
  ),
  "no Durable for one that does not send": has("tools: [find.with({ sends: false })]", "never, Model | Db"),
  "the errors of a tool that escalates": has(
    `tools: [find.with({ onFailure: "escalate" })]`,
    "Oops, Model | Db | Durable"
  ),
  "no Model beside a model of its own": has(`tools: [flow("f").output()], model: own`, "never, never"),
  "tools that are known only at run time": `export const make = (tools: SomeNode[]) => agent("a", { ...base, tools, given: ["user"] })`,
  "typed callbacks and inline tools": `const a = agent("a", {
    reads: { user: S.String }, writes: { reply: S.String }, maxTurns: 2, given: ["user"], model: own,
    tools: [node("t", { reads: { user: S.String }, writes: { n: S.Number }, run: ({ user }) => ({ n: user.length }) })],
    prompt: ({ user }) => user.trim(), validate: ({ reply }) => reply.trim() || undefined })
  export const out: Promise<{ reply: string }> = runPromise(flow("f", { input: { user: S.String } }).node(a).output("reply"), { user: "" })`
}

const refused = {
  'two tools called "find"': "tools: [find, ask, find]",
  "does not read that key": `tools: [find], given: ["other"]`,
  "none of them reads that key": `tools: [find], given: ["n"]`,
  'gives "n" to the tool "find"': `tools: [find.with({ reads: { user: "n" } })], given: ["n"]`,
  'gives "tag" to the tool "find"': `tools: [find.with({ reads: { user: "tag" } })], given: ["tag"]`,
  "writes nothing": "tools: [find], writes: {}",
  "exactly one key, a string": "tools: [find], writes: { n: S.Number }, text: true",
  repairs: "tools: [find], repairs: 2"
}

describe.each(compilers)("an agent's type in TypeScript %s", (compiler) => {
  let found

  beforeAll(async () => {
    const mistakes = Object.entries(refused).map(([name, options]) => [name, `agent("a", { ...base, ${options} })`])
    const sources = [...Object.entries(accepted), ...mistakes].map(([name, code]) => [name, prelude + code])
    found = await compile(Object.fromEntries(sources), compiler)
  })

  it.each(Object.keys(accepted))("has %s", (name) => expect(found[name]).toEqual([]))

  it.each(Object.keys(refused))("is refused with: %s", (words) => {
    expect(found[words]).toMatchObject([{ message: expect.stringContaining(words) }])
  })
})
