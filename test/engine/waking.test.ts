// A run that wakes goes only to the items that something has come for. Here runs wake as often as they can, and are held
// against what their plans say, not against another run.
import assert from "node:assert/strict"
import { Schema as S } from "effect"
import * as fc from "fast-check"
import { expect, it, onTestFinished, vi } from "vitest"
import { approval, flow, node, signal, sleep } from "../../src/index.ts"
import { dice } from "../crash/support/chance.ts"
import { answered, engines, toRest } from "../support/engines.ts"
import { boom, turn } from "../support/running.ts"

const leaves = "ask ask hear hear nap nap confirm escalate backOff remind expire undo flaky flaky flaky none".split(" ")
const containers = "map map map stream stream stream parallel race loop subflow limited retried retried".split(" ")

const { block } = fc.letrec((tie) => ({
  block: fc.array(tie("step"), { minLength: 1, maxLength: 2 }),
  step: fc.oneof(
    { maxDepth: 3, depthIdentifier: "step" },
    fc.record({ kind: fc.constantFrom(...leaves), only: fc.constantFrom("", "", "[0]", "[1]") }),
    {
      weight: 2,
      arbitrary: fc.record({
        kind: fc.constantFrom(...containers),
        concurrency: fc.constantFrom(1, 8),
        body: tie("block"),
        other: tie("block")
      })
    }
  )
}))

const items = [0, 1]
const Numbers = S.Array(S.Number)
const later = { times: 1, delay: "90 minutes" }
const failsFirst = (_, { attempt }) => (attempt === 1 ? boom() : undefined)

async function* oneByOne() {
  for (const item of items) yield await turn().then(() => item)
}

/** The flow, and the path of each node that must have run once it has completed. */
function build(plan, ran) {
  let count = 0
  const mark = (_, { path }) => void ran.add(path)

  const leaf = ({ kind, only }, id, mayFail) => {
    // Items then differ in where they stand.
    const elsewhere = (_, { path }) => ({ [id]: path.includes(only) })
    const step = {
      ask: () => approval("it", {}),
      hear: () => signal("it", {}),
      nap: () => sleep("it", { duration: `${1 + (count % 3)} hours` }),
      confirm: () => node("it", { confirm: true, run: () => {} }),
      escalate: () => node("it", { onFailure: "escalate", run: failsFirst }),
      backOff: () => node("it", { retry: later, run: failsFirst }),
      remind: () => approval("it", { remindAfter: "1 hour", notify: { run: failsFirst, retry: later } }),
      expire: () => approval("never", { deadline: "2 hours", fallback: () => ({}) }),
      undo: () =>
        node("it", {
          onFailure: "skip",
          run: () => boom(),
          compensate: { run: (_, ...rest) => failsFirst(...rest), retry: later }
        }),
      flaky: () => node("it", { run: mayFail ? (...given) => turn().then(() => failsFirst(...given)) : () => {} }),
      none: () => node("it", { run: () => {} })
    }[kind]()
    return (builder) =>
      builder
        .node(`${id}if`, { writes: { [id]: S.Boolean }, run: elsewhere })
        .branch(id, { on: id, arms: { true: (arm) => arm.node(step), false: (arm) => arm } })
  }

  /** Each part is a function that adds to a builder, and one that lists the marks under a prefix. */
  const partOf = (step, id, mayFail) => {
    if (step.body === undefined) return [leaf(step, id, mayFail), () => []]
    const { kind, concurrency } = step
    const [body, marks] = blockOf(step.body, kind === "retried" || (mayFail && kind !== "race"))
    const each = (prefix) => items.flatMap((index) => marks(`${prefix}${id}[${index}]/`))
    if (kind === "map" || kind === "stream") {
      const [over, as, all, stream] = [`${id}s`, `${id}x`, `${id}all`, kind === "stream"]
      const add = (builder) =>
        builder
          .node(over, { writes: { [over]: Numbers }, run: () => ({ [over]: stream ? oneByOne() : items }) })
          .map(id, { over, as, stream, concurrency, body, collect: { [all]: as } })
          .node(all, { reads: [all], run: (input) => assert.deepEqual(input[all], items) })
      return [add, each]
    }
    if (kind === "loop") {
      const last = { writes: { [id]: S.Boolean }, run: (_, { path }) => ({ [id]: path.endsWith("[1]/last") }) }
      const options = { max: 2, onLimit: "fail", until: id, body: (round) => body(round).node("last", last) }
      return [(builder) => builder.loop(id, options), each]
    }
    if (kind === "race") {
      const arms = { a: body, b: (arm) => arm.node(signal("never", {})) }
      return [(builder) => builder.race(id, { arms }), (prefix) => marks(`${prefix}${id}/a/`)]
    }
    if (kind === "parallel") {
      const [other, otherMarks] = blockOf(step.other, mayFail)
      return [
        (builder) => builder.parallel(id, { concurrency, arms: { a: body, b: other } }),
        (prefix) => [...marks(`${prefix}${id}/a/`), ...otherMarks(`${prefix}${id}/b/`)]
      ]
    }
    const inner = body(flow(id)).output()
    const options = {
      subflow: {},
      limited: { limit: { name: "waking", concurrency: 1 }, timeout: "1 minute" },
      retried: { retry: { times: 1000, delay: concurrency === 1 ? 0 : "10 minutes" } }
    }[kind]
    return [(builder) => builder.node(inner.with(options)), (prefix) => marks(`${prefix}${id}/`)]
  }

  const blockOf = (steps, mayFail) => {
    const parts = steps.map((step) => [`s${count++}`, step]).map(([id, step]) => [id, ...partOf(step, id, mayFail)])
    return [
      (builder) => parts.reduce((chain, [id, add]) => add(chain).node(`${id}mark`, { run: mark }), builder),
      (prefix) => parts.flatMap(([id, , marks]) => [...marks(prefix), `${prefix}${id}mark`])
    ]
  }
  // A run that fails with a step to undo is rolled back, and cannot be resumed.
  const [add, marks] = blockOf(plan, !JSON.stringify(plan).includes("undo"))
  return [add(flow("waking")).output(), marks("")]
}

const answers = { approval: {}, signal: {}, confirm: { approved: true }, escalation: { action: "retry" } }

it("every step is reached, whatever the order of answers, timers, retries, resumes, forks and restarts", async () => {
  vi.useFakeTimers({ toFake: ["Date"], shouldAdvanceTime: true })
  onTestFinished(() => void vi.useRealTimers())
  let wakes = 0
  const property = fc.asyncProperty(block, fc.nat(), async (plan, seed) => {
    const ran = new Set()
    const [subject, marks] = build(plan, ran)
    const { restart } = engines()
    let engine = await restart(subject)
    let id = await engine.start(subject, {})
    const roll = dice(seed)
    // A wait that a failure has cut short takes its answer only later.
    let isPrompt = !JSON.stringify(plan).includes("flaky")
    let given = 0
    for (let run; (run = await engine.settled(id, { within: "20 seconds" })).status !== "completed"; wakes++) {
      expect(["paused", "failed"]).toContain(run.status)
      expect(run.error?.message ?? '"" failed: boom').toMatch(/^"[^"]*" failed: boom$/)
      const entries = await engine.journal(id)
      const taken = entries.filter(({ type }) => type === "answered").length
      expect(isPrompt ? taken : given).toBe(given)
      if (roll(8) === 0) engine = await restart(subject)
      if (roll(12) === 0) {
        const starts = entries.filter(({ type, path }) => type === "started" && !path.includes(":"))
        ;[id, isPrompt] = [
          await engine.fork(id, { from: starts.at(-1 - roll(Math.min(starts.length, 20))).path }),
          false
        ]
        continue
      }
      const waits = run.waits.filter(({ path }) => !path.endsWith("/never"))
      const wait = waits[roll(waits.length + (run.wakeAt === null ? 0 : 1))]
      if (wait !== undefined) given++
      if (run.status === "failed") await engine.resume(id)
      else if (wait === undefined) vi.setSystemTime(run.wakeAt ?? boom("Nothing can move the run"))
      else if (wait.kind === "signal" && roll(2) === 0) await engine.send(id, "it", {})
      else await engine.answer(id, wait.path, answers[wait.kind])
      if (roll(8) > 0) continue
      // In the midst of whatever that has set going.
      for (let turns = roll(6); turns > 0; turns--) await turn()
      engine = await restart(subject)
    }
    await engine.close()
    expect([...ran].toSorted()).toEqual(marks.toSorted())
  })
  await fc.assert(property, { seed: 1, numRuns: 300, endOnFailure: true })
  expect(wakes).toBeGreaterThan(500)
}, 120_000)

it.each([
  ["a question", approval("wait", {})],
  ["a sleep", sleep("wait", { duration: "1 hour" })]
])("a map does not end without an item whose wait, %s, began before a retry", async (_, wait) => {
  const first = { reads: ["item"], writes: { first: S.Boolean }, run: ({ item }) => ({ first: item === 0 }) }
  const arms = {
    true: (arm) => arm.node(wait),
    false: (arm) => arm.node("flaky", { run: failsFirst }).node(approval("ask", {}))
  }
  const body = (each) => each.node("which", first).branch("by", { on: "first", arms })
  const inner = flow("inner", { input: { items: Numbers } })
    .map("each", { over: "items", as: "item", body, collect: { all: "item" } })
    .output("all")
  const outer = flow("outer", { input: { items: Numbers } })
    .node(inner.with({ retry: { times: 1, delay: 0 } }))
    .output("all")
  const engine = await engines().open(outer)
  const { id } = await toRest(engine, outer, { items })
  expect(await answered(engine, id, "inner/each[1]/by/false/ask", {})).toMatchObject({ status: "paused" })
})
