import { setTimeout as pause } from "node:timers/promises"
import * as Effect from "effect/Effect"
import { expect, test } from "vitest"
import { flow, openEngine } from "../../src/index.ts"
import { fixtures, openGate } from "./support/fixtures.ts"
import { intercepted } from "./support/intercept.ts"
import { executions, pathsRun } from "./support/ledger.ts"
import { isOnPostgres, newPlace, storeAt } from "./support/place.ts"
import { startWorker } from "./support/processes.ts"
import { until } from "./support/until.ts"

const input = { value: "start" }
const output = { value: "start first hold last" }

const engineAt = (place, options = {}) =>
  openEngine({ flows: Object.values(fixtures(place)), store: storeAt(place), ...options })

const holds = (place, id) => executions(place, id).filter(({ path }) => path === "hold")
const held = (place, id, times = 1, limit?) =>
  until(`"${id}" is in its node ${times} times`, () => holds(place, id).length >= times, limit)

/** Leaves an engine in the node `hold` of a run, and then its owner dies. */
const crashIn = async (place, name, id) => {
  const before = holds(place, id).length
  const owner = await intercepted(place, () => {})
  const flows = fixtures(place)
  const engine = await openEngine({ flows: [flows[name]], store: owner.layer })
  await engine.start(flows[name], input, { id })
  await held(place, id, before + 1)
  await owner.die()
  owner.bury()
  await engine.close()
}

test.concurrent("a dead process's run is taken up within 5 s, never a busy one's, and a stopped one's on PostgreSQL", async () => {
  using place = newPlace()
  await using dead = startWorker()
  await using busy = startWorker()
  await using stopped = startWorker()
  await Promise.all([dead, busy, stopped].map(({ call }) => call("open", place, { recover: false })))
  await using engine = await engineAt(place)
  await dead.call("start", "holding", "dead")
  await stopped.call("start", "holding", "stopped")
  const spinning = busy.call("start", "spinning", "busy")
  await Promise.all(["dead", "busy", "stopped"].map((id) => held(place, id)))
  // Once its node has begun the process writes nothing, so it is not stopped inside a transaction.
  stopped.signal("SIGSTOP")
  const silence = pause(6000)

  await dead.kill()
  await held(place, "dead", 2, 5000)
  const [cut, repeated] = holds(place, "dead")
  expect(repeated).toMatchObject({ pid: process.pid, attempt: 2, key: cut.key })

  await silence
  if (isOnPostgres(place)) await held(place, "stopped", 2)
  expect(await engine.resumeAll()).toEqual([])
  stopped.signal("SIGCONT")
  for (const id of ["dead", "busy", "stopped"]) {
    openGate(place, id)
    expect(await engine.settled(id)).toMatchObject({ status: "completed", output })
  }
  await spinning
  expect(executions(place, "busy").map(({ pid }) => pid)).toEqual([busy.pid, busy.pid, busy.pid])
  expect(executions(place, "stopped").map(({ pid }) => pid)).toEqual([
    stopped.pid,
    stopped.pid,
    ...(isOnPostgres(place) ? [process.pid, process.pid] : [stopped.pid])
  ])
})

test.concurrent.for([
  { name: "holding", crashes: 3 },
  { name: "wary", crashes: 1 }
])("crash number $crashes of the flow $name pauses for a person, who can retry", async ({ name, crashes }) => {
  using place = newPlace()
  for (let crash = 0; crash < crashes; crash++) await crashIn(place, name, "run")
  await using engine = await engineAt(place)
  expect(await engine.settled("run")).toMatchObject({
    status: "paused",
    waits: [{ path: "hold:escalation[0]", kind: "escalation", error: { _tag: "Crashed" } }]
  })
  expect(pathsRun(place, "run")).toEqual(["first", ...Array(crashes).fill("hold")])

  openGate(place, "run")
  await engine.answer("run", "hold:escalation[0]", { action: "retry" })
  expect(await engine.settled("run")).toMatchObject({ status: "completed", output })
  expect(holds(place, "run")).toHaveLength(crashes + 1)
  expect(new Set(holds(place, "run").map(({ key }) => key)).size).toBe(1)
})

test.concurrent("closing an engine is no crash, however often it happens", async () => {
  using place = newPlace()
  for (const times of [1, 2, 3, 4]) {
    const { holding } = fixtures(place)
    await using engine = await openEngine({ flows: [holding], store: storeAt(place) })
    await engine.start(holding, input, { id: "run" })
    await held(place, "run", times)
  }
  openGate(place, "run")
  await using engine = await engineAt(place)
  expect(await engine.settled("run")).toMatchObject({ status: "completed", output })
  expect(pathsRun(place, "run")).toEqual(["first", "hold", "hold", "hold", "hold", "hold", "last"])
})

test.concurrent("short-lived engines beside a long-lived one take up only the runs that they are asked about", async () => {
  using place = newPlace()
  await using command = startWorker()
  await crashIn(place, "holding", "crashed")
  const { asking, wary } = fixtures(place)
  await using server = await openEngine({ flows: [asking, wary], store: storeAt(place) })
  await server.start(wary, input, { id: "served" })
  await held(place, "served")

  for (const id of ["one", "two", "three"]) {
    await server.settled(await server.start(asking, input, { id }))
    await command.call("open", place, { recover: false })
    await command.call("list", {})
    await command.call("answer", id, "ask", { value: "yes" })
    expect(await command.call("settled", id)).toMatchObject({ status: "completed", output: { value: "yes last" } })
    // An engine that recovers would have looked for crashed runs by now.
    if (id === "three") await pause(2500)
    await command.call("close")
    expect(pathsRun(place, id)).toEqual(["first", "last"])
  }
  expect(pathsRun(place, "crashed")).toEqual(["first", "hold"])
  openGate(place, "served")
  expect(await server.settled("served")).toMatchObject({ status: "completed", output })
  expect(pathsRun(place, "served")).toEqual(["first", "hold", "last"])
})

test.concurrent("an owner that has lost its lease writes nothing, stops its nodes and undoes nothing", async () => {
  using place = newPlace()
  const pair = (who, seen, quick) =>
    flow("pair")
      .parallel("both", {
        arms: {
          slow: (arm) =>
            arm.node("slow", {
              compensate: () => void seen.push("undone"),
              run: async (_, { signal }) => {
                seen.push("slow")
                if (who === "new") return
                await new Promise((resolve) => signal.addEventListener("abort", resolve))
                seen.push("aborted")
              }
            }),
          quick: (arm) => arm.node("quick", { run: () => quick }).node("next", { run: () => void seen.push("next") })
        }
      })
      .output()
  const [old, fresh, quick] = [[], [], Promise.withResolvers()]
  let lease
  await using owner = await intercepted(place, (write) => void (lease = write.lease ?? lease))
  const first = pair("old", old, quick.promise)
  await using loser = await openEngine({ flows: [first], store: owner.layer, recover: false })
  await loser.start(first, {}, { id: "run" })
  await until("both nodes have begun", async () => {
    const journal = await loser.journal("run")
    return old.includes("slow") && journal.some(({ path }) => path === "both/quick/quick")
  })

  const now = Date.now()
  const release = { status: "pending", wakeAt: now, seen: 0 }
  await Effect.runPromise(owner.real.commit(lease, { now, rows: [], release }))
  await using winner = await openEngine({ flows: [pair("new", fresh, undefined)], store: storeAt(place) })
  expect((await winner.settled("run")).status).toBe("completed")
  const journal = await winner.journal("run")

  quick.resolve()
  await until("the old owner's node is aborted", () => old.includes("aborted"))
  expect((await loser.settled("run")).status).toBe("completed")
  await loser.close()
  expect(old).toEqual(["slow", "aborted"])
  expect(fresh.toSorted()).toEqual(["next", "slow"])
  expect(await winner.journal("run")).toEqual(journal)
})
