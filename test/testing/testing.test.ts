import { setTimeout as sleep } from "node:timers/promises"
import { Context, Effect, Layer, Schedule, Schema as S } from "effect"
import { flow, node } from "keyflow"
import { recordEvents, runTest, runTestEffect, stub } from "keyflow/testing"
import { describe, expect, expectTypeOf, it } from "vitest"

const fetchTitle = node("fetchTitle", {
  reads: { link: S.String },
  writes: { title: S.String },
  run: (): { title: string } => {
    throw new Error("offline")
  }
})

const titles = flow("titles", { input: { links: S.Array(S.String) } })
  .map("visit", { over: "links", as: "link", body: (each) => each.node(fetchTitle), collect: { titles: "title" } })
  .output("titles")

const count = node("count", {
  reads: { text: S.String },
  writes: { words: S.Int },
  run: ({ text }) => ({ words: text.split(" ").length })
})

describe("a node alone", () => {
  it("gives its writes, typed", async () => {
    const writes = await runTest(count, { text: "one two" })
    expect(writes).toEqual({ words: 2 })
    expectTypeOf(writes.words).toEqualTypeOf<number>()
  })

  it("goes by its own names, whatever they were renamed to", async () => {
    const renamed = count.with({ reads: { text: "body" }, writes: { words: "size" } })
    expect(await runTest(renamed, { text: "a b c" })).toEqual({ words: 3 })
  })

  it("keeps its options", async () => {
    expect(await runTest(count.with({ skipIf: () => true }), { text: "" })).toEqual({})
    expect(await runTest(fetchTitle.with({ onFailure: "skip", errorInto: "problem" }), { link: "" })).toMatchObject({
      problem: { _tag: "NodeFailed" }
    })
  })

  it("is given its services, from a promise or an Effect", async () => {
    const Name = Context.Service<string>("Name")
    const greet = node("greet", { writes: { name: S.String }, run: () => Effect.map(Name, (name) => ({ name })) })
    expect(await runTest(greet, {}, { services: Layer.succeed(Name, "a") })).toEqual({ name: "a" })
    expect(await Effect.runPromise(Effect.provideService(runTestEffect(greet, {}), Name, "b"))).toEqual({ name: "b" })
  })
})

describe("stubs", () => {
  it("match every item, and give way to a stub for one item", async () => {
    const stubs = {
      "visit/fetchTitle": stub(fetchTitle, ({ link }) => ({ title: link.toUpperCase() })),
      "visit[1]/fetchTitle": { title: "second" }
    }
    expect(await runTest(titles, { links: ["a", "b", "c"] }, { stubs })).toEqual({ titles: ["A", "second", "C"] })
  })

  it("name an item of an outer map, of an inner one, or of both", async () => {
    const sites = flow("sites", { input: { sites: S.Array(S.Array(S.String)) } })
      .map("site", { over: "sites", as: "links", body: (each) => each.node(titles), collect: { all: "titles" } })
      .output("all")
    const stubs = {
      "site/titles/visit/fetchTitle": { title: "any" },
      "site[1]/titles/visit/fetchTitle": { title: "outer" },
      "site/titles/visit[2]/fetchTitle": { title: "inner" },
      "site[1]/titles/visit[2]/fetchTitle": { title: "both" }
    }
    const { all } = await runTest(
      sites,
      {
        sites: [
          ["", "", ""],
          ["", "", ""]
        ]
      },
      { stubs }
    )
    expect(all).toEqual([
      ["any", "any", "inner"],
      ["outer", "outer", "both"]
    ])
  })

  it.each([
    "visit/fetchTitel",
    "visit",
    "fetchTitle",
    "visit/fetchTitle[0]",
    "visit[]/fetchTitle",
    "visit[01]/fetchTitle",
    "visit/fetchTitle:undo"
  ])("are refused at %s, where no node is", async (path) => {
    await expect(runTest(titles, { links: [] }, { stubs: { [path]: {} } })).rejects.toThrow(
      `The stub "${path}" matches no node in "titles". Its nodes are: visit/fetchTitle.`
    )
  })

  it("are held to the node's schemas", async () => {
    const running = runTest(titles, { links: ["a"] }, { stubs: { "visit/fetchTitle": { title: 1 } } })
    await expect(running).rejects.toMatchObject({ _tag: "InvalidWrite", path: "visit[0]/fetchTitle" })
  })

  it("reach into arms and subflows, or replace a subflow whole", async () => {
    const outer = flow("outer", { input: { kind: S.String, links: S.Array(S.String) } })
      .branch("route", {
        on: "kind",
        arms: { "a/b": (arm) => arm.node(titles) },
        otherwise: (arm) => arm.parallel("fork", { arms: { one: (one) => one.node(titles) } })
      })
      .output("titles")
    const stubs = {
      "route/a%2Fb/titles/visit/fetchTitle": { title: "deep" },
      "route/otherwise/fork/one/titles": { titles: [] }
    }
    expect(await runTest(outer, { kind: "a/b", links: ["x"] }, { stubs })).toEqual({ titles: ["deep"] })
    expect(await runTest(outer, { kind: "other", links: ["x"] }, { stubs })).toEqual({ titles: [] })
  })

  it("replace a fallback and an undoing", async () => {
    const called: Array<string> = []
    const guarded = fetchTitle.with({ fallback: () => ({ title: "real" }), compensate: () => void called.push("real") })
    const stubs = { "fetchTitle:fallback": { title: "stub" }, "fetchTitle:undo": () => void called.push("stub") }
    expect(await runTest(guarded, { link: "" }, { stubs })).toEqual({ title: "stub" })
    expect(called).toEqual(["stub"])
  })
})

describe("the test clock", () => {
  it("skips retry pauses, and moves the time on by as much", async () => {
    const { onEvent, ofType, paths } = recordEvents()
    const patient = fetchTitle.with({ retry: { times: 2, delay: "1 hour" } })
    await expect(runTest(patient, { link: "" }, { onEvent })).rejects.toMatchObject({ _tag: "NodeFailed" })
    const times = ofType("attempt.started").map(({ time }) => time)
    expect(times.map((time) => Math.round((time - times[0]!) / 3_600_000))).toEqual([0, 1, 2])
    expect(paths("node.failed")).toEqual(["fetchTitle"])
  })

  it("brings a Schedule that is bounded by time to its end", async () => {
    const { onEvent, paths } = recordEvents()
    const retry = Schedule.spaced("1 hour").pipe(Schedule.upTo({ duration: "150 minutes" }))
    await expect(runTest(fetchTitle.with({ retry }), { link: "" }, { onEvent })).rejects.toThrow("offline")
    expect(paths("attempt.started")).toHaveLength(4)
  })

  it("does not time out real work while another arm's pauses pass", async () => {
    const retried = Promise.withResolvers<void>()
    const mixed = flow("mixed")
      .parallel("both", {
        arms: {
          slow: (arm) => arm.node("work", { timeout: "1 minute", run: () => retried.promise.then(() => sleep(1)) }),
          flaky: (arm) =>
            arm.node("try", {
              retry: { times: 3, delay: "1 day" },
              run: (_, step) => (step.attempt < 4 ? Promise.reject(new Error("not yet")) : retried.resolve())
            })
        }
      })
      .output()
    expect(await runTest(mixed, {})).toEqual({})
  })

  it("still times out a node that hangs", async () => {
    const hangs = node("hangs", {
      timeout: 5,
      retry: { times: 1, delay: "1 day" },
      run: () => new Promise<void>(() => {})
    })
    await expect(runTest(hangs, {})).rejects.toMatchObject({ _tag: "NodeTimeout" })
  })
})

describe("each test run", () => {
  it("has breakers and a cache of its own", async () => {
    const guarded = fetchTitle.with({ breaker: { name: "titles", failures: 1 }, cache: { ttl: "1 hour" } })
    await expect(runTest(guarded, { link: "" })).rejects.toThrow("offline")
    for (const title of ["first", "second"]) {
      expect(await runTest(guarded, { link: "" }, { stubs: { fetchTitle: { title } } })).toEqual({ title })
    }
  })
})
