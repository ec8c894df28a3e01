// Generated flows, cancelled and forked at random.
import { expect, it } from "vitest"
import { nodesIn } from "../../src/graph/traverse.ts"
import { openEngine } from "../../src/index.ts"
import { dice } from "./support/chance.ts"
import { drive, finish } from "./support/drive.ts"
import { generate } from "./support/generate.ts"
import { executions } from "./support/ledger.ts"
import { newPlace, storeAt } from "./support/place.ts"
import { assertSound, historyOf, uninterrupted } from "./support/verdict.ts"

const flowsAt = (place, first: number, length: number) =>
  Array.from({ length }, (_, index) => generate(first + index, place))

/** The steps of these runs that have begun, and that no run has undone. */
const standing = (place, ids: string[]) => {
  const steps = new Map<string, string>()
  for (const { run, path, key, undoable, undoes } of executions(place)) {
    if (undoable && ids.includes(run)) steps.set(key, `${run} ${path}`)
    if (undoes) steps.delete(undoes)
  }
  return [...steps.values()]
}

it("a run that is cancelled at any moment ends with all undone, and no wait open", async () => {
  using place = newPlace()
  const flows = flowsAt(place, 61_000, 40)
  const roll = dice("cancels")
  const eventsLeft = new Map(flows.map(({ id }) => [id, roll(60)]))
  const cancels = []
  const onEvent = ({ runId }) => {
    const left = eventsLeft.get(runId)
    eventsLeft.set(runId, left - 1)
    if (left === 0) cancels.push(engine.cancel(runId))
  }
  await using engine = await openEngine({ flows, store: storeAt(place), maxRuns: 10, onEvent })
  await Promise.allSettled(flows.map((flow) => drive(engine, flow, flow.id)))
  await Promise.all(cancels)

  expect(await engine.list({ flow: flows.map(({ id }) => id), status: ["pending", "running", "paused"] })).toEqual([])
  const cancelled = (await engine.list({ status: "cancelled" })).map(({ id }) => id)
  expect(cancelled.length).toBeGreaterThan(15)
  expect([standing(place, cancelled), await engine.waits()]).toEqual([[], []])
})

it("a run that wakes for each answer, in any order, ends as one that is given them together", async () => {
  const references = await uninterrupted((place) => flowsAt(place, 63_000, 40))
  using place = newPlace()
  const flows = flowsAt(place, 63_000, 40)
  await using engine = await openEngine({ flows, store: storeAt(place), onEvent: () => {} })
  await Promise.all(
    flows.map((flow) => {
      const roll = dice(flow.id)
      return drive(engine, flow, flow.id, (waits) => waits.splice(roll(waits.length), 1))
    })
  )
  const ledger = executions(place)
  for (const [at, { id }] of flows.entries()) assertSound(await historyOf(engine, id, ledger), references[at], id)
})

it("a fork from any step ends as its source did", async () => {
  using place = newPlace()
  // A fork is sent no messages.
  const flows = flowsAt(place, 62_000, 30).filter(
    ({ graph }) => !nodesIn(graph.steps).some(({ id }) => id.startsWith("letter"))
  )
  await using engine = await openEngine({ flows, store: storeAt(place), onEvent: () => {} })
  const sources = await finish(
    engine,
    flows.map((flow) => [flow, flow.id])
  )
  const outcome = ({ status, output, error }) => ({ status, output, error })
  const forks = await Promise.all(
    flows.map(async (flow) => {
      const starts = (await engine.journal(flow.id)).filter(
        ({ type, path }) => type === "started" && !path.includes(":")
      )
      const id = await engine.fork(flow.id, { from: starts[dice(flow.id)(starts.length)].path })
      return drive({ ...engine, start: () => id }, flow, id)
    })
  )
  expect(forks.map(outcome)).toEqual(sources.map(outcome))
  const failed = [...sources, ...forks].filter(({ status }) => status === "failed").map(({ id }) => id)
  expect(standing(place, failed)).toEqual([])
})
