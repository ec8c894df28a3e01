import { describe, expect, it } from "vitest"
import { openEngine } from "../../src/index.ts"
import { serve } from "../ai/agent-support.ts"
import { intercepted } from "../crash/support/intercept.ts"
import { newPlace, storeAt } from "../crash/support/place.ts"
import { answered, engines, toRest } from "../support/engines.ts"
import { boom } from "../support/running.ts"
import { each, office, planned, planner, workshop } from "./plan-support.ts"

const [yes, no] = [{ approved: true }, { approved: false }]
const [review, send] = ["job/run[0]/plan:confirm", "job/run[0]/plan/tell:confirm"]
const tell = { id: "tell", use: "say", with: { text: "It is {{result}}." } }
const touchAll = (id) => each(id, "list", "item", ["touch"])

const started = async (script, make = (tools) => planner(tools)) => {
  const { services, requests } = await serve(script)
  const { log, tools } = workshop({ say: { sends: true }, double: { compensate: () => void log.push("undo") } })
  const { restart } = engines()
  const first = office(make(tools))
  const run = await toRest(await restart(first, { services }), first, { n: 2 })
  const deploy = (job) => restart(job === undefined ? first : office(job), { services })
  return { run, log, requests, tools, deploy }
}

const reviewed = (tools) => planner(tools, { confirm: true })

describe("a plan on an engine", () => {
  it.each([
    ["its options", reviewed],
    [".with", (tools) => planner(tools).with({ confirm: true }).with({ description: "Still asks" })]
  ])("is shown first with confirm in %s, then asks before it sends, and is never made again", async (_, make) => {
    const { run, log, requests, deploy } = await started([planned("wipe"), planned("double", tell)], make)
    expect([run.waits, log]).toMatchObject([[{ path: review, kind: "confirm", reads: { reads: { n: 2 } } }], []])
    const { outline, plan } = run.waits[0].reads
    expect([outline, JSON.parse(plan)]).toEqual([
      expect.stringMatching(/\n├─ double .*\n└─ tell \(say\) +reads text \(set in the plan\).*confirmed first$/),
      { steps: ["double", tell] }
    ])

    const { waits } = await answered(await deploy(), run.id, review, yes)
    expect([waits, log]).toMatchObject([[{ path: send, reads: { text: "It is 4." } }], ["double 2"]])
    const { output } = await answered(await deploy(), run.id, send, yes)
    expect([output, log, requests.length]).toEqual([{ result: 4 }, ["double 2", "say It is 4."], 2])
  })

  it("is not shown once .with has taken confirm off", async () => {
    const { run } = await started([planned("double")], (tools) => reviewed(tools).with({ confirm: false }))
    expect(run.output).toEqual({ result: 4 })
  })

  it("runs nothing after a no", async () => {
    const { run, log, deploy } = await started([planned("double")], reviewed)
    expect([(await answered(await deploy(), run.id, review, no)).error._tag, log]).toEqual(["Rejected", []])
  })

  it("undoes its steps when a later one is declined after a restart", async () => {
    const { run, log, deploy } = await started([planned("double", "range", touchAll("all"), tell)])
    const { status } = await answered(await deploy(), run.id, send, no)
    expect([status, log]).toEqual(["failed", ["double 2", "range 2", "touch 1", "touch 2", "undo"]])
  })

  it("gets no executions back from a restart", async () => {
    const script = [planned("double", "range", touchAll("first"), tell, touchAll("second"))]
    const { run, log, deploy } = await started(script, (tools) => planner(tools, { maxExecutions: 8 }))
    const { error } = await answered(await deploy(), run.id, send, yes)
    expect(error).toMatchObject({ _tag: "ExecutionLimit", message: expect.stringContaining("second") })
    expect(log.filter((line) => line.startsWith("touch"))).toHaveLength(2)
  })

  it("passes check() with another goal, a lower maxSteps and without a tool that it did not use", async () => {
    const { run, tools, deploy } = await started([planned("double", "range", touchAll("all"), tell)])
    const engine = await deploy(planner(tools.toSpliced(3, 1), { goal: () => boom(), maxSteps: 1, maxExecutions: 80 }))
    expect(await engine.check()).toEqual([])
    expect((await answered(engine, run.id, send, yes)).output).toEqual({ result: 4 })
  })

  it.each([reviewed, planner])("is found by check() when a tool that it has yet to run is gone", async (make) => {
    const { run, tools, deploy } = await started([planned("double", tell, "range")], make)
    const stuck = await (await deploy(make(tools.toSpliced(1, 1)))).check()
    expect(stuck.map((each) => JSON.stringify(each))).toEqual([expect.stringContaining(run.id)])
    expect(JSON.stringify(stuck)).toMatch(/job\/run\[0\]\/plan/)
  })

  it("asks the model again after a crash only if its plan was not stored", async () => {
    let crashes = 0
    for (; ; crashes++) {
      using place = newPlace()
      const { services, requests } = await serve(() => planned("double", "range", touchAll("all")))
      const work = office(planner(workshop().tools, { maxExecutions: 5 }))
      const stored = []
      const crashed = Promise.withResolvers()
      let writes = 0
      await using store = await intercepted(place, ({ entries }, side) => {
        if (side === "after") stored.push(...entries)
        else if (writes++ > crashes) crashed.resolve(store.die())
      })
      const dying = await openEngine({ flows: [work], store: store.layer, services })
      const id = await dying.start(work, { n: 2 })
      const survived = await Promise.race([dying.settled(id), crashed.promise])
      store.bury()
      await dying.close()
      if (survived) break

      const before = requests.length
      await using engine = await openEngine({ flows: [work], store: storeAt(place), services })
      expect((await engine.settled(id)).output).toEqual({ result: 4 })
      const kept = stored.some(({ type, path }) => type === "completed" && path === "job/write[0]/model")
      expect(requests.length - before).toBe(kept ? 0 : 1)
    }
    expect(crashes).toBeGreaterThanOrEqual(5)
  })
})
