import { expect, it } from "vitest"
import { model } from "../../src/ai/index.ts"
import { serve } from "../ai/support.ts"
import { ran, withModels } from "./support.ts"

it("runs llm, decide and agent steps on the keys that their prompts name", async () => {
  const server = await serve([
    { text: "Late {{ticket}}" },
    { json: { choice: "b", confidence: 1 } },
    { toolCalls: [{ name: "classify", input: {} }] },
    { text: "Done" }
  ])
  const output = await ran(withModels, { ticket: "<invoice>" }, { services: model(server.model) })
  expect(output).toEqual({ title: "Late {{ticket}}", team: "b", answer: "Done" })
  const [title, pick, , last] = server.requests.map((request) => JSON.stringify(request))
  expect(title).toContain("Title: <invoice>")
  expect(pick).toContain("Late {{ticket}}")
  expect(last).toContain("billing")
})
