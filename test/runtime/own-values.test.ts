// A value's last reader gets it without a copy. No other node may be able to tell.
import { Schema as S } from "effect"
import * as fc from "fast-check"
import { expect, it } from "vitest"
import { livenessOf } from "../../src/graph/liveness.ts"
import { flow, node, runPromise } from "../../src/index.ts"

const List = S.Array(S.Number)
const keys = ["a", "b", "c"]
const lists = (names) => Object.fromEntries(names.map((name) => [name, List]))

const key = fc.constantFrom(...keys)
const { block } = fc.letrec((tie) => ({
  block: fc.array(tie("step"), { minLength: 1, maxLength: 4 }),
  step: fc.oneof(
    { maxDepth: 2, depthIdentifier: "step" },
    {
      weight: 5,
      arbitrary: fc.record({
        kind: fc.constant("node"),
        others: fc.array(key, { maxLength: 1 }),
        write: key,
        option: fc.constantFrom("", "", "", "", "timeout", "retry", "validate", "skipIf", "skip", "fallback", "passOn")
      })
    },
    fc.record({
      kind: fc.constantFrom("branch", "parallel", "race", "loop", "map", "subflow"),
      from: key,
      to: key,
      body: fc.oneof(tie("block"), fc.constant([]))
    })
  )
}))

/** `touch` is given every list that a node has read or written. */
function flowOf(steps, touch) {
  let count = 0
  const passOn = flow("passOn", { input: { x: List } }).output("x")

  const nodeOf = ({ others, write, option }) => {
    const [number, reads] = [count++, [...others, write]]
    const work = (input) => {
      const out = [Object.values(input).reduce((sum, list) => (sum * 31 + list[0] + list.length) % 9973, number)]
      touch(Object.values(input), out)
      return { out }
    }
    const fails = (step) =>
      ["skip", "fallback", "passOn"].includes(option) || (option === "retry" && step.attempt === 1)
    const options = {
      timeout: { timeout: "1 minute" },
      retry: { retry: { times: 1, delay: 0 } },
      validate: { validate: (_, input) => (Object.values(input).every((list) => list[0] >= 0) ? undefined : "spoilt") },
      skipIf: { skipIf: () => true },
      skip: { onFailure: "skip" },
      fallback: { fallback: work },
      passOn: { fallback: passOn.with({ reads: { x: "in0" }, writes: { x: "out" } }) }
    }
    const names = reads.map((_, index) => `in${index}`)
    const run = (input, step) => {
      const result = work(input)
      if (fails(step)) throw new Error("no")
      return result
    }
    return node(`n${number}`, { reads: lists(names), writes: { out: List }, run, ...options[option] }).with({
      reads: Object.fromEntries(names.map((name, index) => [name, reads[index]])),
      writes: { out: write }
    })
  }

  const add = (builder, step) => {
    if (step.kind === "node") return builder.node(nodeOf(step))
    const { kind, from, to } = step
    const [id, body] = [`s${count++}`, (inner) => step.body.reduce(add, inner)]
    const flag = (name, value) => ({ writes: { [name]: S.Boolean }, run: () => ({ [name]: value() }) })
    const reader = (inner) => inner.node("look", { reads: keys, run: (input) => touch(Object.values(input), []) })
    if (kind === "branch")
      return builder
        .node(
          `${id}if`,
          flag(id, () => true)
        )
        .branch(id, { on: id, arms: { true: body, false: (arm) => arm } })
    if (kind === "parallel") return builder.parallel(id, { arms: { left: body, right: reader } })
    if (kind === "race") {
      const never = (inner) => reader(inner).node("never", { run: () => new Promise(() => {}) })
      return builder.race(id, { arms: { slow: never, quick: body } })
    }
    if (kind === "loop") {
      let rounds = 0
      const round = (inner) =>
        body(inner).node(
          "again",
          flag(id, () => ++rounds % 2 === 0)
        )
      return builder.loop(id, { body: round, until: id, max: 2, onLimit: "fail" })
    }
    const inner = body(flow(`${id}flow`, { input: lists(keys) })).output(from)
    if (kind === "subflow") return builder.node(inner.with({ writes: { [from]: to } }))
    const [made, outer] = [`${id}made`, `${id}outer`]
    const each = (item) => item.node(inner.with({ writes: { [from]: id } }))
    const join = (input) => ({ [to]: [...input[made], ...input[outer]].flat().slice(0, 3) })
    return builder
      .map(id, { over: from, as: `${id}item`, body: each, collect: { [made]: id, [outer]: to } })
      .node(nodeOf({ others: [], write: to, option: "" }))
      .node(`${id}join`, { reads: [made, outer, to], writes: { [to]: List }, run: join })
  }
  return (output) => steps.reduce(add, flow("own", { input: lists(keys) })).output(...output)
}

it("gives the same output when nodes spoil whatever they have been given, at once and later", async () => {
  let taken = 0
  const property = fc.asyncProperty(block, fc.subarray(keys, { minLength: 1 }), async (steps, output) => {
    const held = new Set()
    const spoil = (read, written) => {
      for (const list of read) expect(held.has(list)).toBe(false)
      for (const list of [...held, ...read]) held.add(list.fill(-1))
      held.add(written)
    }
    const [gentle, rough] = [() => {}, spoil].map((touch) => flowOf(steps, touch)(output))
    const input = { a: [1], b: [2, 3], c: [4] }
    const expected = await runPromise(gentle, input)
    expect(await runPromise(rough, input, { onEvent: () => {}, captureValues: true })).toEqual(expected)
    expect(input).toEqual({ a: [1], b: [2, 3], c: [4] })
    taken += livenessOf.run(rough.graph).steps.flatMap(({ takes }) => takes).length
  })
  await fc.assert(property, { seed: 1, numRuns: 1000 })
  expect(taken).toBeGreaterThan(100)
})

it("spares the copy only for the last reader of a value that nothing else holds", () => {
  const read = (options) => ({ reads: ["a"], run: () => {}, ...options })
  const rewrite = (options) => read({ writes: { a: List }, run: ({ a }) => ({ a }), ...options })
  const { graph } = flow("takes", { input: { a: List } })
    .node("first", read())
    .node("rewrites", rewrite())
    .node("retries", rewrite({ retry: { times: 1 } }))
    .node("last", read())
    .output()
  const takes = (as) => livenessOf[as](graph).steps.map((step) => step.takes)
  expect(takes("run")).toEqual([[], ["a"], [], ["a"]])
  expect(takes("subflow")).toEqual([[], [], [], ["a"]])
})
