import { afterAll, expect, test } from "vitest"
import { openEngine } from "../../src/index.ts"
import { fixtures } from "./support/fixtures.ts"
import { commitPoints, intercepted } from "./support/intercept.ts"
import { pathsRun } from "./support/ledger.ts"
import { newPlace, storeAt } from "./support/place.ts"
import { startWorker } from "./support/processes.ts"
import { until } from "./support/until.ts"

const workers = [startWorker(), startWorker()]
afterAll(() => Promise.all(workers.map(({ kill }) => kill())))

const opened = async (some, place, options) => {
  await Promise.all(some.map(({ call }) => call("open", place, options)))
  return { [Symbol.asyncDispose]: () => Promise.all(some.map(({ call }) => call("close"))) }
}

/** Only looks, so it cannot be what moves a stuck run. */
const completed = (engine, id) =>
  until(`"${id}" completes`, () => engine.get(id).then((run) => run.status === "completed" && run))

test.for([
  { answers: ["yes", "yes"], recover: true },
  { answers: ["yes", "yes"], recover: false },
  { answers: ["yes", "no"], recover: true },
  { answers: ["yes", "no"], recover: false }
])("two processes answer $answers at once (recover: $recover), and what follows runs once", async (given) => {
  const { answers, recover } = given
  using place = newPlace()
  await using _ = await opened(workers, place, { recover })
  const { asking } = fixtures(place)
  await using engine = await openEngine({ flows: [asking], store: storeAt(place), recover: false })
  const ids = Array.from({ length: 12 }, (_, index) => `run${index}`)
  for (const id of ids) await engine.settled(await engine.start(asking, { value: "start" }, { id }))

  for (const id of ids) {
    const time = Date.now() + 8
    const results = await Promise.allSettled(workers.map(({ call }, at) => call("answerAt", time, id, answers[at])))
    const refusals = results.filter(({ status }) => status === "rejected").map(({ reason }) => reason._tag)
    expect(refusals).toEqual(answers[0] === answers[1] ? [] : ["AlreadyAnswered"])
    const winner = answers[results.findIndex(({ status }) => status === "fulfilled")]
    expect((await completed(engine, id)).output).toEqual({ value: `${winner} last` })
  }
  for (const id of ids) expect(pathsRun(place, id)).toEqual(["first", "last"])
})

test.for([
  { side: "after", point: "wait opened" },
  { side: "before", point: "paused" },
  { side: "after", point: "paused" }
])("an answer from another process just $side the commit $point is not lost", async ({ side, point }) => {
  using place = newPlace()
  const [other] = workers
  await using _ = await opened([other], place, { recover: false })
  let answering: Promise<void> | undefined
  await using owner = await intercepted(place, (write, now) =>
    now === side && commitPoints[point](write) ? (answering ??= other.call("answerAt", 0, "run", "yes")) : undefined
  )
  const { asking } = fixtures(place)
  // Neither engine looks for due runs, so one of them must carry this one on by itself.
  await using engine = await openEngine({ flows: [asking], store: owner.layer, recover: false })
  await engine.start(asking, { value: "start" }, { id: "run" })
  expect((await completed(engine, "run")).output).toEqual({ value: "yes last" })
  await answering
  expect(pathsRun(place, "run")).toEqual(["first", "last"])
})

test("answers sent the moment that each wait shows leave no run stuck", async () => {
  using place = newPlace()
  const [starter, answerer] = workers
  await using _ = await opened(workers, place, { recover: false })
  const ids = Array.from({ length: 40 }, (_, index) => `run${index}`)
  for (const id of ids) {
    const starting = starter.call("start", "asking", id)
    await until(`"${id}" takes its answer`, () =>
      answerer.call("answerAt", 0, id, "yes").then(
        () => true,
        (error) => (["NoSuchRun", "NoSuchWait"].includes(error._tag) ? false : Promise.reject(error))
      )
    )
    await starting
  }
  for (const id of ids) {
    await completed({ get: (id) => starter.call("get", id) }, id)
    expect(pathsRun(place, id)).toEqual(["first", "last"])
  }
})
