import { execFile } from "node:child_process"
import { statSync } from "node:fs"
import { DatabaseSync } from "node:sqlite"
import { promisify } from "node:util"
import { Effect, Layer, Schema as S } from "effect"
import { expect, it } from "vitest"
import { approval, flow, signal, Store } from "../../src/index.ts"
import { sqlite } from "../../src/stores/sqlite/index.ts"
import { temporaryFile } from "../stores/support.ts"
import { asking, counting, growing, noise, upTo } from "../support/ageing.ts"
import { answered, engines, toRest } from "../support/engines.ts"
import { boom } from "../support/running.ts"

/** A file's store, and how many characters its engines have read of journals, snapshots and waits. */
const metered = (file = temporaryFile()) => {
  const meter = {
    read: 0,
    file,
    ...engines(
      Layer.effect(
        Store,
        Effect.map(Effect.service(Store), (real) => ({ ...real, ...counted(real) }))
      ).pipe(Layer.provide(sqlite(file)))
    )
  }
  const counted = (real) =>
    Object.fromEntries(
      ["claim", "state", "journal", "waits", "waitsAt"].map((name) => [
        name,
        (...given) =>
          Effect.tap(real[name](...given), (result) =>
            Effect.sync(() => (meter.read += JSON.stringify(result ?? "").length))
          )
      ])
    )
  return meter
}

it("a run that wakes reads no more after many rounds than after few, and can do without its snapshot", async () => {
  const meter = metered()
  const engine = await meter.open(counting)
  const runs = await Promise.all(
    [50, 1500, 1500].map((rounds) => toRest(engine, counting, { rounds, round: 0, value: 0 }))
  )
  const wake = async ({ id }) => {
    const fresh = await meter.restart(counting)
    meter.read = 0
    return [(await answered(fresh, id, "gate", {})).output.value, meter.read]
  }
  const [[, few], [value, many]] = [await wake(runs[0]), await wake(runs[1])]
  expect([value, many < 2 * few, many < 20_000]).toEqual([1500, true, true])

  // Nor does a listener that comes back after the run has ended.
  const late = await meter.restart(counting)
  const after = (await late.journal(runs[1].id)).at(-2).seq
  meter.read = 0
  expect(await Array.fromAsync(late.events(runs[1].id, { after }))).toMatchObject([{ type: "run.completed" }])
  expect(meter.read).toBeLessThan(20_000)

  using database = new DatabaseSync(meter.file)
  expect(database.prepare("DELETE FROM snapshots").run().changes).toBe(3)
  expect((await wake(runs[2]))[0]).toBe(1500)
})

it("a run that wakes reads nothing of the failed attempts of a node that has since completed", async () => {
  const poll = { retry: { times: 500, delay: 0 }, run: (_, { attempt }) => (attempt < 300 ? boom() : undefined) }
  const polling = flow("polling").node("poll", poll).node(approval("gate", {})).output()
  const meter = metered()
  const { id } = await toRest(await meter.open(polling), polling)
  const fresh = await meter.restart(polling)
  meter.read = 0
  expect(await answered(fresh, id, "gate", {})).toMatchObject({ status: "completed" })
  expect(meter.read).toBeLessThan(20_000)
})

it("an answer reads nothing of the other open approvals", async () => {
  const meter = metered()
  const engine = await meter.open(asking)
  const { id } = await toRest(engine, asking, { items: upTo(1000), text: "" })
  meter.read = 0
  for (const index of [999, 0, 500]) await answered(engine, id, `each[${index}]/gate`, {})
  expect(meter.read).toBeLessThan(10_000)
  const { waits } = await engine.get(id)
  expect(waits).toEqual((await (await meter.restart(asking)).get(id)).waits)
  expect(waits.map(({ reads }) => reads.item)).toEqual(upTo(999).filter((index) => index !== 0 && index !== 500))
})

it("an answer that opens another wait reads only that one", async () => {
  const twice = flow("twice", { input: { items: S.Array(S.Number) } })
    .map("each", {
      over: "items",
      as: "item",
      body: (each) => each.node(approval("first", {})).node(approval("second", { reads: { item: S.Number } }))
    })
    .output()
  const meter = metered()
  const engine = await meter.open(twice)
  const { id } = await toRest(engine, twice, { items: upTo(1000) })
  meter.read = 0
  for (const path of ["each[999]/first", "each[0]/first", "each[999]/second", "each[500]/first"])
    await answered(engine, id, path, {})
  expect(meter.read).toBeLessThan(10_000)
  // What a caller does to its list is not seen by the next.
  ;(await engine.get(id)).waits.length = 0
  const { waits } = await engine.get(id)
  expect(waits).toEqual((await (await meter.restart(twice)).get(id)).waits)
  expect([waits.length, ...waits.slice(-2).map(({ reads }) => reads.item)]).toEqual([999, 0, 500])
})

const item = approval("gate", {})
const hearing = signal("gate", {})

it.each([
  ["a streaming map", { stream: true, body: (each) => each.node(item) }, "answer", "each[7]/gate"],
  ["a map of signals", { body: (each) => each.node(hearing) }, "send", "gate"]
])("%s wakes only the item that something has come for", async (_, options, operation, target) => {
  const Numbers = S.Array(S.Number)
  const many = flow("many")
    .node("list", { writes: { items: Numbers }, run: () => ({ items: upTo(200) }) })
    .map("each", { over: "items", as: "item", collect: { all: "item" }, ...options })
    .output("all")
  const woken = []
  const onEvent = ({ type, path }) => type === "node.started" && woken.push(path)
  const { restart } = engines()
  const { id } = await toRest(await restart(many), many)
  const engine = await restart(many, { onEvent })
  await engine[operation](id, target, {})
  const { waits } = await engine.settled(id)
  expect([waits.length, woken]).toEqual([199, ["each", operation === "send" ? "each[0]/gate" : target]])
  await Promise.all(waits.map(({ path }) => engine[operation](id, operation === "send" ? target : path, {})))
  expect((await engine.settled(id)).output).toEqual({ all: upTo(200) })
})

it("a wait among many is not shown once it is answered, though its subflow has yet to be tried again", async () => {
  const asks = (arm) => arm.map("each", { over: "items", as: "item", body: (each) => each.node(item) })
  const input = { items: S.Array(S.Number) }
  const failing = flow("failing", { input })
    .parallel("both", { arms: { asks, fails: (arm) => arm.node("x", { run: () => boom() }) } })
    .output()
  const outer = flow("outer", { input })
    .node(failing.with({ retry: { times: 1, delay: "1 day" } }))
    .output()
  const engine = await engines().open(outer)
  const { id, waits } = await toRest(engine, outer, { items: upTo(150) })
  expect((await answered(engine, id, waits[0].path, {})).waits).toEqual(waits.slice(1))
})

it("a message is not kept for an older wait that a failure has cut short", async () => {
  const failing = flow("failing")
    .parallel("both", { arms: { a: (arm) => arm.node(hearing), b: (arm) => arm.node("x", { run: () => boom() }) } })
    .output()
    .with({ retry: { times: 1, delay: "1 day" } })
  const later = (arm) =>
    arm.node(approval("first", {})).map("each", { over: "items", as: "item", body: (each) => each.node(hearing) })
  const both = flow("both", { input: { items: S.Array(S.Number) } })
    .parallel("both", { arms: { early: (arm) => arm.node(failing), later } })
    .output()
  const engine = await engines().open(both)
  const { id } = await toRest(engine, both, { items: [0, 1] })
  await answered(engine, id, "both/later/first", {})
  await engine.send(id, "gate", {})
  const { waits } = await engine.settled(id)
  expect(waits.map(({ path }) => path)).toEqual(["both/early/failing/both/a/gate", "both/later/each[1]/gate"])
})

it("a paused run that is larger than the engine's room for them is not read again for each answer", async () => {
  const texts = Object.fromEntries(upTo(25).map((index) => [`text${index}`, S.String]))
  const write = {
    writes: texts,
    run: () => Object.fromEntries(Object.keys(texts).map((key) => [key, "x".repeat(990)]))
  }
  const large = flow("large", { input: { items: S.Array(S.Number) } })
    .map("each", { over: "items", as: "item", body: (each) => each.node("write", write).node(item) })
    .output()
  const meter = metered()
  const engine = await meter.open(large)
  const { id } = await toRest(engine, large, { items: upTo(1000) })
  meter.read = 0
  for (const index of [3, 4]) await answered(engine, id, `each[${index}]/gate`, {})
  expect(meter.read).toBeLessThan(10_000)
})

it("a list that grows, and a value that many waits show, are stored about once", async () => {
  const sizeAfter = async (built, input, check) => {
    const { open, restart, file } = metered()
    const { id } = await toRest(await open(built), built, input)
    const engine = await restart(built)
    await check(engine, id)
    await engine.close()
    return statSync(file).size
  }
  const grown = await sizeAfter(growing, { rounds: 300, round: 0, value: [] }, async (engine, id) =>
    expect(new Set((await answered(engine, id, "gate", {})).output.value).size).toBe(300)
  )
  const text = noise(100_000)
  const shown = await sizeAfter(asking, { items: upTo(300), text }, async (engine, id) =>
    expect((await engine.get(id)).waits.filter(({ reads }) => reads.text === text)).toHaveLength(300)
  )
  expect(Math.max(grown, shown)).toBeLessThan(2_000_000)
})

it("300 rounds of 1 MB run, wake, are checked and cancel in a heap of 256 MB", async () => {
  const program = `import { openEngine } from "keyflow"
    import { sqlite } from "keyflow/sqlite"
    import { heavy } from "../support/ageing.ts"
    const open = () => openEngine({ flows: [heavy], store: sqlite(process.argv[1]) })
    const first = await open()
    await first.settled(await first.start(heavy, { rounds: 300, round: 0, value: "" }, { id: "a" }))
    await first.close()
    await using engine = await open()
    const stuck = await engine.check()
    const fork = await engine.settled(await engine.fork("a", { from: "gate" }))
    await engine.answer(fork.id, "gate", {})
    await engine.cancel("a")
    console.log(stuck.length, (await engine.settled(fork.id)).output.value.length, (await engine.get("a")).status)`
  const flags = ["--max-old-space-size=256", "-C", "keyflow-source", "--input-type=module", "-e"]
  const { stdout } = await promisify(execFile)(process.execPath, [...flags, program, temporaryFile()], {
    cwd: import.meta.dirname,
    env: { NO_COLOR: "1" }
  })
  expect(stdout).toBe("0 1000000 cancelled\n")
})

it("a value that was valid when it was written never strands its run", async () => {
  let now = 0
  const future = S.Date.check(S.makeFilter((date) => date.getTime() > now))
  const built = (...more) =>
    more
      .reduce(
        (chain, id) => chain.node(id, { run() {} }),
        flow("f", { input: { due: future } }).node(approval("gate", { reads: { due: future }, writes: {} }))
      )
      .output("due")
  const { restart } = engines()
  const first = await restart(built())
  const runs = [await toRest(first, built(), { due: new Date(5) }), await toRest(first, built(), { due: new Date(5) })]
  now = 10
  for (const [at, code] of [built(), built("later")].entries()) {
    const engine = await restart(code)
    expect([await engine.check(), (await answered(engine, runs[at].id, "gate", {})).output]).toEqual([
      [],
      { due: new Date(5) }
    ])
  }
})
