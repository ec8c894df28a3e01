import { Schema as S } from "effect"
import { expect, it } from "vitest"
import { decide, model } from "../../src/ai/index.ts"
import { flow } from "../../src/index.ts"
import { engines, toRest } from "../support/engines.ts"
import { input, play, serve } from "./support.ts"

const route = (options = {}) =>
  decide("route", {
    reads: { article: S.String },
    prompt: ({ article }) => article,
    into: "desk",
    choices: ["news", "sport"],
    minConfidence: 0.7,
    otherwise: "editor",
    ...options
  })

const says = (choice, confidence) => ({ json: { choice, confidence } })

it.each([
  [[says("sport", 0.7)], "sport", []],
  [[says(" Sport", 1)], "sport", []],
  [[says("news", 85), says("news", 0.85)], "news", []],
  [[says("sport", 0.69)], "editor", [expect.stringContaining("confidence, 0.69, is below 0.7")]],
  [[says("weather", 1)], "editor", [expect.stringContaining("not one of the choices")]],
  [["Sport!", says("sport")], "editor", [expect.stringContaining("not a choice with a confidence")]]
])("decides %j as %s", async (script, desk, notes) => {
  const { output, ofType, requests } = await play(script, route())
  expect(output).toEqual({ desk })
  expect(ofType("note").map(({ message }) => message)).toEqual(notes)
  expect(requests).toHaveLength(script.length)
})

it("offers the model the choices with their meanings, and not otherwise", async () => {
  const { requests } = await play([says("news", 1)], route({ choices: { news: "Current events", sport: "Games" } }))
  expect(requests[0].body.response_format.json_schema.schema.properties).toMatchObject({
    choice: { enum: ["news", "sport"] },
    confidence: { type: "number" }
  })
  expect(requests[0].text).toContain("Current events")
  expect(requests[0].text).not.toContain("editor")
})

it("sends a complaint of validate back before it takes otherwise", async () => {
  const validate = ({ desk }) => (desk === "sport" ? "That desk is closed." : undefined)
  const { output, requests } = await play(() => says("sport", 1), route({ validate }))
  expect(output).toEqual({ desk: "editor" })
  expect(requests[1].text).toContain("That desk is closed.")
})

it("does not hide a fault behind otherwise", async () => {
  expect((await play([{ status: 401 }], route())).error._tag).toBe("BadApiKey")
})

it("drives a branch, and journals why it took otherwise", async () => {
  const server = await serve([says("sport", 0.2)])
  const subject = flow("f", { input: { article: S.String } })
    .node(route())
    .branch("to", {
      on: "desk",
      arms: { news: (arm) => arm.fail("no"), sport: (arm) => arm.fail("no"), editor: (arm) => arm }
    })
    .output("desk")
  const { open, restart } = engines()
  const run = await toRest(await open(subject, { services: model(server.model) }), subject, { article: input.article })
  expect(run.output).toEqual({ desk: "editor" })
  const events = await Array.fromAsync((await restart(subject)).events(run.id))
  expect(events.filter(({ type }) => type === "note")).toMatchObject([
    { path: "route", message: `Took "editor", its otherwise: the model's confidence, 0.2, is below 0.7.` }
  ])
})

it.each([
  [{ choices: [] }, '"choices" to be a list of different names'],
  [{ minConfidence: 70 }, '"minConfidence" to be a number from 0 to 1'],
  [{ otherwise: undefined }, '"otherwise" to be a string'],
  [{ writes: { a: S.String } }, 'takes no "writes"']
])("refuses a wrong definition, %#", (options, sentence) => expect(() => route(options)).toThrow(sentence))
