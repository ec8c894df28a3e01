import { modelServer } from "keyflow/testing"
import { afterAll, expect, it } from "vitest"
import { imports, makeProject } from "./project.ts"

const poem = `${imports}import { llm } from "keyflow/ai"
const verse = (id) => llm(id, { writes: { [id]: S.String }, text: true, maxOutputTokens: 100, prompt: () => "A verse" })
export const poem = flow("poem").node(verse("first")).node(verse("second")).output("first", "second")
`

const project = makeProject({
  "poem.ts": poem,
  "own.ts": `${poem}import { modelServer } from "keyflow/testing"
export const services = (await modelServer(["own", "too"])).layer`
})
afterAll(project.remove)

it("takes its model from the environment, stops at a budget, and goes on with a larger one", async () => {
  await using server = await modelServer([
    { text: "Roses", usage: { input: 400, output: 100, cached: 30 } },
    { text: "Violets", usage: null }
  ])
  const keyflow = (...args: Array<string>) => project.start(args, { ...server.env, KEYFLOW_PRICES: "1,2" }).done
  const first = "tokens 400 in (30 cached), 100 out · cost 0.0006"

  const stopped = await keyflow("run", "poem.ts", "--id", "p", "--budget-tokens", "500")
  expect(stopped).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("resume poem.ts p --budget-tokens 5000\n")
  })
  const resumed = await keyflow("resume", "poem.ts", "p", "--budget-tokens", "5000")
  expect(JSON.parse(resumed.stdout)).toEqual({ first: "Roses", second: "Violets" })
  expect(resumed.stderr).toContain(`completed  ${first} · usage of 1 call unknown`)

  const [show, runs] = await Promise.all([keyflow("show", "p"), keyflow("runs")])
  expect(show.stdout).toContain(`2 model calls  ${first} · usage of 1 call unknown\nbudget 5,000 tokens`)
  expect(show.stdout).toContain(`wrote first · ${first}\n`)
  expect(show.stdout).toMatch(/✓ second .* · usage of 1 call unknown/)
  expect(runs.stdout).toContain(first)
}, 60_000)

it("asks for prices, and not for a larger budget, when a budget in money meets a model with none", async () => {
  await using server = await modelServer([])
  const { stderr } = await project.start(["run", "poem.ts", "--budget-cost", "1"], server.env).done
  expect(stderr).toContain("Give the model prices")
  expect(stderr).not.toContain("larger budget")
}, 60_000)

it("prefers the module's own model, and reports usage for a run in memory", async () => {
  const { stdout } = await project.keyflow("run", "own.ts", "--store", "memory", "--json")
  expect(JSON.parse(stdout)).toMatchObject({ output: { first: "own" }, usage: { calls: 2, unknownCalls: 0 } })
}, 60_000)
