import { existsSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { Ajv } from "ajv"
import { afterAll, describe, expect, it } from "vitest"
import { makeProject, repository } from "./project.ts"

const greeting = {
  flow: "greeting",
  tools: ["./tools.ts"],
  input: { name: "string" },
  steps: ["greet"],
  output: ["text"]
}

const held = (word) => `flow: held
tools: ./tools.ts
input: { name: string }
steps:
  - admit
  - reserve
  - signOff
  - id: greet
    use: greet
    with: { name: "${word} {{name}}" }
output: [text]
`

const project = makeProject({
  "flows/tools.ts": `import { existsSync, writeFileSync } from "node:fs"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as S from "effect/Schema"
import { approval, node } from "keyflow"
class Greeting extends Context.Service<Greeting, string>()("Greeting") {}
console.log("loading")
export const services = Layer.succeed(Greeting, "Hello")
export const greet = node("greet", {
  description: "Greets\\n\\u001b[31msomeone",
  reads: { name: S.String, title: S.optional(S.String) },
  writes: { text: S.String },
  run: ({ name }) => Effect.map(Greeting, (greeting) => ({ text: greeting + ", " + name }))
})
export const admit = node("admit", {
  reads: { name: S.String },
  run: ({ name }) => { if (name === "early" && !existsSync("open")) throw new Error("Closed.") }
})
export const reserve = node("reserve", {
  reads: { name: S.String },
  sends: true,
  run: () => {},
  compensate: () => writeFileSync("undone", "")
})
export const signOff = approval("signOff", { writes: { approved: S.Boolean } })
`,
  "flows/greeting.json": `\uFEFF${JSON.stringify(greeting, null, 2).replaceAll("\n", "\r\n")}`,
  "flows/remote.ts": `import { mcpTools } from "keyflow/mcp"
const args = ["--import", "data:text/javascript,setTimeout(() => {}, 120_000)", ${JSON.stringify(join(repository, "test/tools/mcp-server.ts"))}]
export const remote = await mcpTools({ command: process.execPath, args })
`,
  "flows/sum.yaml": "tools: ./remote.ts\ninput: { a: number }\nsteps: [{ use: add, with: { b: 2 } }]\noutput: [sum]\n",
  "flows/held.yml": held("dear"),
  "flows/wrong.yaml": "flow: wrong\ntools: ./tools.ts\nsteps:\n  - gret\noutput: []\n",
  "flows/lost.yaml": "flow: lost\ntools: ./absent.ts\nsteps: [greet]\noutput: []\n"
})
afterAll(project.remove)
const { keyflow } = project

describe.concurrent("a definition on the command line", () => {
  it("runs with the nodes and services of the tools beside it, though saved with a BOM and CRLF", async () => {
    const { status, stdout } = await keyflow(
      "run",
      "flows/greeting.json",
      "--input",
      '{"name":"世界"}',
      "--store",
      "memory",
      "--json"
    )
    expect([status, JSON.parse(stdout).output]).toEqual([0, { text: "Hello, 世界" }])
  })

  it("uses an MCP server's tools, and leaves no server behind", async () => {
    // The server shares standard error, so the command is not done while it lives.
    const { stdout } = await keyflow("run", "flows/sum.yaml", "--input", '{"a":1}', "--store", "memory")
    expect(JSON.parse(stdout)).toEqual({ sum: 3 })
  })

  it("places a mistake by file, line and column, as a finding of check and a misuse of run", async () => {
    const stderr = expect.stringMatching(/^flows\/wrong\.yaml:4:5: .*"gret".*"greet"/m)
    expect(await keyflow("run", "flows/wrong.yaml")).toMatchObject({ status: 2, stderr })
    expect(await keyflow("check", "flows/wrong.yaml")).toMatchObject({ status: 1, stderr })
  })

  it("names a module of tools that is not there", async () => {
    expect(await keyflow("graph", "flows/lost.yaml")).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/flows\/lost\.yaml.*There is no file flows\/absent\.ts/)
    })
  })

  it("answers, resumes and cancels runs by their own definition, whatever became of the file", async () => {
    const file = "flows/held.yml"
    const edit = (text) => writeFileSync(join(project.folder, file), text)
    const start = (name) => keyflow("run", file, "--id", name, "--input", JSON.stringify({ name }))
    const answer = (id) => keyflow("answer", file, id, "signOff", '{"approved":true}', "--json")
    expect([(await start("guest")).status, (await start("early")).status]).toEqual([3, 1])

    edit(held("new").replace("- reserve", "- reserv"))
    writeFileSync(join(project.folder, "open"), "")
    expect(await keyflow("resume", file, "early")).toMatchObject({
      status: 3,
      stderr: expect.stringContaining(":6:5:")
    })

    edit(held("new").replace("flow: held", "flow: renamed"))
    expect(JSON.parse((await answer("guest")).stdout).output).toEqual({ text: "Hello, dear guest" })

    edit(`${held("new")}steps: [ {`)
    expect((await keyflow("cancel", file, "early")).status).toBe(0)
    expect(existsSync(join(project.folder, "undone"))).toBe(true)
  })

  it("lists a module's nodes as a table, and a definition's as JSON", async () => {
    const { stdout } = await keyflow("tools", "flows/tools.ts")
    expect(stdout).toMatch(
      /^ID +READS +WRITES +MARKS +DESCRIPTION\n.*\ngreet +name, title\? +text +- +Greets.*someone\n/
    )
    expect(stdout).toMatch(/^reserve +name +- +sends/m)
    expect(stdout).not.toContain("\u001B")
    const listed = JSON.parse((await keyflow("tools", "flows/greeting.json", "--json")).stdout)
    expect(listed[1]).toMatchObject({ id: "greet", reads: { required: ["name"] }, sends: false })
  })

  it("prints a schema that knows the module's nodes", async () => {
    const fits = new Ajv({ strict: false }).compile(JSON.parse((await keyflow("schema", "flows/tools.ts")).stdout))
    expect([fits(greeting), fits({ ...greeting, steps: ["gret"] })]).toEqual([true, false])
  })
})
