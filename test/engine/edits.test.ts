// Edits generated flows under paused runs. Each run must be listed by `check`, or else go on and undo correctly.
import { Schema as S } from "effect"
import { expect, it } from "vitest"
import { approval, flow, node, signal } from "../../src/index.ts"
import { dice } from "../crash/support/chance.ts"
import { engines, toRest } from "../support/engines.ts"
import { boom } from "../support/running.ts"

// A plan is a list of steps as data. Each leaf reads one key and writes one, whose value says how it was made.
const plan = (roll, keys, depth, count = { n: 0 }) =>
  Array.from({ length: 2 + roll(2) }, () => {
    const [id, from] = [`s${count.n++}`, keys[roll(keys.length)]]
    const kinds = [
      "act",
      "act",
      "ask",
      "hear",
      "confirm",
      ...(depth < 2 ? ["sub", "map", "branch", "loop", "parallel", "race"] : [])
    ]
    const step = {
      kind: kinds[roll(kinds.length)],
      id,
      from,
      to: id,
      undoable: roll(3) > 0,
      type: "text",
      skips: true,
      stream: roll(3) === 0
    }
    if (["act", "ask", "hear", "confirm"].includes(step.kind)) return ((keys = [...keys, id]), step)
    const inner = { sub: ["given"], map: [...keys, `${id}item`] }[step.kind] ?? keys
    const body = plan(roll, inner, depth + 1, count)
    const last = body.findLast(({ to }) => to)?.to ?? inner.at(-1)
    const to = ["sub", "map"].includes(step.kind) ? id : last
    keys = [...keys, to]
    return { ...step, body, last, to }
  })

const edits = {
  remove: (block, at) => block.splice(at, 1),
  insert: (block, at) =>
    block.splice(at, 0, { kind: "act", id: "added", from: block[at].from, to: "added", undoable: true, type: "text" }),
  swap: (block, at) => block.splice(at, 2, ...block.slice(at, at + 2).toReversed()),
  rename: (block, at) => (block[at].id += "x"),
  rewire: (block, at) => (block[at].from = block[at].from === "a" ? "b" : "a"),
  rekey: (block, at, all) => {
    const { to } = block[at]
    for (const step of all) for (const field of ["from", "to", "last"]) if (step[field] === to) step[field] = `${to}k`
  },
  retype: (block, at) => (block[at].type = "list"),
  undoable: (block, at) => (block[at].undoable = !block[at].undoable),
  skips: (block, at) => (block[at].skips = false),
  stream: (block, at) => (block[at].stream = !block[at].stream),
  confirm: (block, at) => (block[at].kind = { act: "confirm", confirm: "act" }[block[at].kind] ?? block[at].kind),
  collect: (block, at) => (block[at].last = block[at].body?.[0].to)
}

const build = (steps, world) => {
  const leaf = ({ kind, id, from, to, undoable, type }) => {
    const [reads, writes] = [{ from: S.Unknown }, { to: type === "text" ? S.String : S.Array(S.String) }]
    const made = (text) => ({ to: type === "text" ? text : [text] })
    const run = ({ from: value }, { runId, path, idempotencyKey }) => {
      if (path.includes("[1]") && !path.includes("loop")) boom()
      world.ran.push({ runId, path, value, key: idempotencyKey, undoable })
      return made(`${path}(${JSON.stringify(value).length})`)
    }
    const compensate = ({ from: value }, _, { runId, undoes }) => void world.undone.push({ runId, value, key: undoes })
    const step =
      kind === "act" || kind === "confirm"
        ? node(id, { reads, writes, run, confirm: kind === "confirm", ...(undoable && { compensate }) })
        : { ask: approval, hear: signal }[kind](id, { reads, writes })
    return step.with({ reads: { from }, writes: { to } })
  }
  const add = (chain, step) => {
    const { kind, id, from, to, body, last, skips, stream } = step
    const inside = (builder) => body.reduce(add, builder)
    if (body === undefined) return chain.node(leaf(step))
    if (kind === "sub")
      return chain.node(
        inside(flow(id, { input: { given: S.Unknown } }))
          .output(last)
          .with({ reads: { given: from }, writes: { [last]: to } })
      )
    if (kind === "map")
      return chain
        .node(`${id}list`, {
          writes: { [`${id}list`]: S.Array(S.String) },
          run: () => ({ [`${id}list`]: ["x", "yy", "zzz"] })
        })
        .map(id, {
          over: `${id}list`,
          as: `${step.id.replace("x", "")}item`,
          stream,
          body: inside,
          collect: { [to]: last },
          ...(skips && { onItemFailure: "skip" })
        })
    if (kind === "branch") return chain.branch(id, { reads: [], choose: () => "only", arms: { only: inside } })
    if (kind === "parallel") return chain.parallel(id, { arms: { one: inside, other: (arm) => arm } })
    if (kind === "race")
      return chain.race(id, {
        arms: { one: inside, other: (arm) => inside(arm.node(signal("never", { writes: {} }))) }
      })
    const stop = (round) =>
      round.node("stop", {
        writes: { [`${id}done`]: S.Boolean },
        run: (_, { path }) => ({ [`${id}done`]: path.endsWith("[1]/stop") })
      })
    return chain.loop(`${id}loop`, {
      max: 2,
      until: `${id}done`,
      onLimit: "fail",
      body: (round) => stop(inside(round))
    })
  }
  return steps
    .reduce(add, flow("f", { input: { a: S.String, b: S.String } }))
    .node(approval("last", { writes: {} }))
    .output(steps.at(-1).to)
}

const blocksIn = (block) => [block, ...block.flatMap(({ body }) => (body ? blocksIn(body) : []))]
const input = { a: "a", b: "bbbb" }

/** Answers up to `most` questions, by the schema that each has published. */
const answer = async (engine, id, most = Infinity) => {
  for (let given = 0; ; given++) {
    const run = await engine.settled(id)
    const wait = run.waits.find(({ path }) => !path.endsWith("never"))
    if (wait === undefined || given >= most) return run
    const type = wait.answer.properties?.to?.type
    const plain = wait.kind === "confirm" ? { approved: true } : {}
    await engine.answer(id, wait.path, type === undefined ? plain : { to: type === "array" ? [wait.path] : wait.path })
  }
}

it("a paused run under edited code is listed by check, or goes on and undoes correctly", async () => {
  const seen = { listed: 0, completed: 0, cancelled: 0 }
  for (let seed = 0; seed < 160; seed++) {
    const [roll, world] = [dice(seed), { ran: [], undone: [] }]
    const before = plan(roll, ["a", "b"], 0)
    const after = structuredClone(before)
    const blocks = blocksIn(after)
    const [name, block] = [Object.keys(edits)[seed % Object.keys(edits).length], blocks[roll(blocks.length)]]
    edits[name](block, roll(block.length), blocks.flat())
    const old = build(before, world)
    // The checker refuses some edits.
    const edited = await Promise.try(() => build(after, world)).catch((error) =>
      error._tag === "BrokenContract" ? undefined : Promise.reject(error)
    )
    if (edited === undefined) continue

    const { restart } = engines()
    let engine = await restart(old, { onEvent() {} })
    const ids = ["0", "1", "2", "3"]
    for (const id of ids) await toRest(engine, old, input, { id }).then(() => answer(engine, id, roll(6)))
    const paused = (await engine.list({ status: "paused" })).map(({ id }) => id)
    engine = await restart(edited, { onEvent() {} })
    const listed = (await engine.check()).map(({ runId }) => runId)
    seen.listed += listed.length
    for (const id of paused.filter((each) => !listed.includes(each))) {
      const label = `seed ${seed}, ${name}, run ${id}`
      // Another restart shows that what the edited code journals is sound too.
      await answer(engine, id, 1)
      engine = await restart(edited, { onEvent() {} })
      if (roll(2) === 0) await engine.cancel(id)
      const { waits, error: refusal } = await answer(engine, id)
      // A race whose other arm has failed waits for ever.
      if (waits.length > 0 && refusal === null) await engine.cancel(id)
      const { status, error } = await engine.get(id)
      const own = ({ runId }) => runId === id
      const [ran, undone] = [world.ran.filter(own), world.undone.filter(own)]
      expect(new Set(ran.map(({ path }) => path)).size, label).toBe(ran.length)
      expect(status === "failed" ? error.message : "boom", label).toContain("boom")
      expect(status, label).not.toBe("paused")
      const owed = ran.filter(
        ({ undoable, key }) => undoable && (status !== "completed" || undone.some((each) => each.key === key))
      )
      const undoneOfThose = undone.filter(({ key }) => ran.some((each) => each.key === key))
      const pairs = (list) => list.map(({ key, value }) => JSON.stringify([key, value])).toSorted()
      expect(pairs(undoneOfThose), label).toEqual(pairs(owed))
      seen[status === "completed" ? status : "cancelled"]++
    }
    await engine.close()
  }
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(50)
})
