import * as S from "effect/Schema"
import { approval, flow } from "keyflow"
import { expect, it } from "vitest"
import { z } from "zod"
import { Journal } from "../../../src/journal/journal.ts"
import {
  contextAt,
  lineageOf,
  questionAt,
  timelineOf,
  wholeValue,
  withTexts
} from "../../../src/journal/views/index.ts"
import { settledRun } from "./runs.ts"

const long = (letter: string) => letter.repeat(5000)

const writing = flow("writing", { input: { pages: S.Array(S.String), unread: S.String } })
  .map("each", {
    over: "pages",
    as: "page",
    collect: { loud: "upper" },
    body: (each) =>
      each.node("shout", {
        reads: ["page"],
        writes: { upper: S.String },
        run: ({ page }) => ({ upper: page.toUpperCase() })
      })
  })
  .node("stamp", { writes: { at: z.date() }, run: () => ({ at: new Date(0) }) })
  .output("loud", "at")

const written = async () => {
  const { engine, id, journal } = await settledRun(writing, { pages: [long("a"), long("b")], unread: long("c") })
  return { engine, whole: await journal(), entries: await engine.journal(id, { refs: true }) }
}

it("makes a timeline and a lineage with no long value loaded", async () => {
  const { whole, entries } = await written()
  // Long enough that no fingerprint holds it by chance.
  expect(JSON.stringify(entries)).not.toContain("a".repeat(12))
  expect(timelineOf(entries)).toEqual(timelineOf(whole))
  expect(lineageOf(entries, "loud")).toEqual(lineageOf(whole, "loud"))
})

it("loads only the long values that a view shows", async () => {
  const { engine, whole, entries } = await written()
  const loaded = []
  const load = async (refs) => (loaded.push(...(await engine.texts(refs))), loaded)
  const lineage = await withTexts(load, (texts) => lineageOf(entries, "loud", { values: true, texts }))
  expect(lineage).toEqual(lineageOf(whole, "loud", { values: true }))
  expect(loaded).toHaveLength(3)
})

it("cuts what there is no room for, and gives it whole by its source", async () => {
  const { engine, entries } = await written()
  const context = await withTexts(engine.texts, (texts) => contextAt(entries, "", { texts }), 0)
  const values = Object.fromEntries(context.map(({ key, value }) => [key, value]))
  expect(values).toMatchObject({
    loud: { cut: true, bytes: 10_007, source: "each#loud" },
    at: "1970-01-01T00:00:00.000Z"
  })
  const valueAt = (source) => withTexts(engine.texts, (texts) => wholeValue(Journal.whole(entries), source, texts))
  expect(await valueAt("each#loud")).toEqual([long("A"), long("B")])
  expect(await valueAt("each[1]#page")).toBe(long("b"))
  for (const source of ["", "#", "each", "each[7]#page", "each[x]#page", "nowhere#loud", "stamp#constructor"])
    expect(await valueAt(source), source).toBeUndefined()
})

it("tells what became of each asking of a question", async () => {
  const ask = approval("ask", { writes: { ok: S.Boolean, why: S.optional(S.String) }, require: "ok" })
  const asking = flow("asking", { input: { names: S.Array(S.String) } })
    .node(approval("soon", { writes: {}, deadline: 1, onFailure: "skip" }))
    .map("each", { over: "names", as: "name", concurrency: 3, collect: {}, body: (each) => each.node(ask) })
    .output()
  const { engine, id, journal } = await settledRun(asking, { names: ["a", "b", "c"] })
  await expect.poll(async () => (await engine.settled(id)).waits.length).toBe(3)
  await engine.answer(id, "each[0]/ask", { ok: true })
  expect(questionAt(Journal.whole(await journal()), "each[1]/ask")).toMatchObject({
    state: "open",
    items: [{ key: "name", value: "b" }]
  })
  await engine.answer(id, "each[1]/ask", { ok: false, why: "Too dear" }, { by: "finance" })
  const ended = Journal.whole(await journal())
  expect(
    ["soon", "each[0]/ask", "each[1]/ask", "each[2]/ask", "each"].map((path) => questionAt(ended, path))
  ).toMatchObject([
    { state: "expired" },
    { state: "answered", answer: { by: null, values: { ok: true } } },
    { state: "answered", answer: { by: "finance", values: { ok: false, why: "Too dear" } } },
    { state: "withdrawn" },
    undefined
  ])
})
