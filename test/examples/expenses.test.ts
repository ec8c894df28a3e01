import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { afterAll, describe, expect, it } from "vitest"
import { deliverOnce } from "../../examples/expenses/outbox.ts"
import { Claim, readJson } from "../../examples/expenses/records.ts"
import { makeProject, repository } from "../cli/project.ts"

const module = join(repository, "examples/expenses/flow.ts")
const march = readFileSync(join(repository, "examples/expenses/march.json"), "utf8")
const claim = (...amounts: Array<string>) =>
  `{"team":"sales","lines":[${amounts.map((amount) => `{"what":"Tram","category":"travel","amount":${amount}}`).join()}]}`

const project = makeProject({
  "march.json": march,
  "windows.json": `\uFEFF${march.replaceAll("\n", "\r\n")}`,
  "small.json": claim("0.1", "0.2", '"-0.05"'),
  "huge.json": claim("90071992547409.93"),
  "mills.json": claim("1.005"),
  "comma.json": claim('"1,50"')
})
afterAll(project.remove)

const at = (name: string) => join(project.folder, name)
const run = (id: string, file: string) =>
  project.keyflow("run", module, "--id", id, "--input", JSON.stringify({ file, outbox: id }))

describe.concurrent("the expense report", () => {
  it("pauses above the threshold, is delivered once after two answers at once, and explains its total", async () => {
    const paused = await run("march", "march.json")
    expect(paused).toMatchObject({ status: 3, stdout: "", stderr: expect.stringContaining('total: "1348.65"') })
    expect(paused.stderr).toContain(` march review/true/signOff '{"approved":true}'\n`)
    expect(() => readdirSync(at("march"))).toThrow("ENOENT")

    const answer = () =>
      project.keyflow("answer", module, "march", "review/true/signOff", '{"approved":true}', "--by", "finance")
    for (const { status, stdout } of await Promise.all([answer(), answer()])) {
      expect([status, JSON.parse(stdout).total]).toEqual([0, "1348.65"])
    }
    const reports = readdirSync(at("march")).map((name) => JSON.parse(readFileSync(at(`march/${name}`), "utf8")))
    expect(reports).toMatchObject([
      {
        total: "1348.65",
        signed: { by: "finance" },
        concerns: ["Team dinner: 96.45 is over the meals limit of 80.00."]
      }
    ])

    const [show, why] = await Promise.all([project.keyflow("show", "march"), project.keyflow("why", "march", "total")])
    expect(show.stdout).toMatch(/review\/true\/signOff +completed .*answered by finance[^]*deliver +completed/)
    expect(show.stdout).not.toContain("attempts")
    expect(why.stdout.replace(/[\da-f]{16}/g, "#").split("\n")).toEqual([
      "total  #  written by sumUp",
      "├─ lines  #  written by read",
      "│  └─ file  #  the run's input",
      "├─ policy  #  written by lookUp/rules/getPolicy",
      "└─ budget  #  written by lookUp/funds/getBudget",
      "   └─ team  #  written by read",
      "      └─ file  #  the run's input",
      ""
    ])
  })

  it("delivers a small report without asking, and sums exactly", async () => {
    expect(JSON.parse((await run("small", "small.json")).stdout).total).toBe("0.25")
  })

  it("reads amounts as they were typed, and refuses those that it would have to guess", async () => {
    expect(await readJson(at("windows.json"), Claim)).toEqual(await readJson(at("march.json"), Claim))
    expect((await readJson(at("huge.json"), Claim)).lines[0].amount).toBe(9007199254740993n)
    await expect(readJson(at("mills.json"), Claim)).rejects.toThrow(/mills\.json.*two decimals[^]*"amount"/)
    await expect(readJson(at("comma.json"), Claim)).rejects.toThrow(/comma\.json.*two decimals/)
  })

  it("keeps the first report when a delivery is repeated", async () => {
    const file = await deliverOnce(at("again"), "key", "first")
    expect(await deliverOnce(at("again"), "key", "second")).toBe(file)
    expect([readdirSync(at("again")), readFileSync(file, "utf8")]).toEqual([["key.json"], "first"])
  })
})
