import { join } from "node:path"
import { modelServer, runTest } from "keyflow/testing"
import { afterAll, expect, it } from "vitest"
import { polishing } from "../../examples/polish/flow.ts"
import { makeProject, repository } from "../cli/project.ts"

const module = join(repository, "examples/polish/flow.ts")
const project = makeProject({})
afterAll(project.remove)

it("polishes copy with a person's feedback, across processes, and pays for each draft once", async () => {
  await using server = await modelServer(["A very bright lamp.", "A bright lamp.", "A warm, bright lamp."])
  const keyflow = (...args: Array<string>) => project.start(args, server.env).done
  const answer = (round: number, value: object) =>
    keyflow("answer", module, "lamp", `polish[${round}]/review`, JSON.stringify(value))
  const showing = (draft: string) => ({ status: 3, stdout: "", stderr: expect.stringContaining(`draft: "${draft}"`) })

  const first = await keyflow("run", module, "--id", "lamp", "--input", '{"copy":"Our lamp is bright."}')
  expect(first).toMatchObject(showing("A very bright lamp."))
  expect((await answer(0, { approved: false })).stderr).toContain("what should change")
  expect(await answer(0, { approved: false, feedback: "Shorter." })).toMatchObject(showing("A bright lamp."))
  expect(await answer(1, { approved: false, feedback: "Warmer." })).toMatchObject(showing("A warm, bright lamp."))

  const { status, stdout } = await answer(2, { approved: true })
  expect([status, JSON.parse(stdout)]).toEqual([0, { draft: "A warm, bright lamp.", notes: ["Shorter.", "Warmer."] }])
  expect(server.requests.map(({ text }) => text)).toEqual([
    expect.not.stringContaining("last draft"),
    expect.stringMatching(/Our lamp is bright\.[^]*A very bright lamp\.[^]*- Shorter\./),
    expect.stringMatching(/Our lamp is bright\.[^]*A bright lamp\.[^]*- Shorter\.\n- Warmer\./)
  ])
})

it("gives no copy when five drafts are turned down", async () => {
  await using server = await modelServer(() => "A lamp.")
  const options = { services: server.layer, stubs: { "polish/review": { approved: false, feedback: "No." } } }
  await expect(runTest(polishing, { copy: "Lamp." }, options)).rejects.toMatchObject({ _tag: "LoopLimit" })
  expect(server.requests).toHaveLength(5)
})
