import { join } from "node:path"
import { type ModelScript, modelServer } from "keyflow/testing"
import { afterAll, describe, expect, it } from "vitest"
import { readPassages } from "../../examples/retrieval/passages.ts"
import { makeProject, repository } from "../cli/project.ts"

const project = makeProject({
  "windows/a.md": "\uFEFF# Title\r\nOne\r\nline.\r\n\r\nTwo.\r\n",
  "latin1/a.txt": Buffer.from("café", "latin1")
})
afterAll(project.remove)

const late = "What does a late tool cost?"
const run = (question: string, env: Record<string, string> = {}) => {
  const args = [join(repository, "examples/retrieval/flow.ts"), "--store", "memory"]
  return project.start(["run", ...args, "--input", JSON.stringify({ question })], env).done
}
const ask = async (question: string, script: ModelScript) => {
  await using server = await modelServer(script)
  return { ...(await run(question, server.env)), sent: server.requests.map(({ text }) => text) }
}

const ranked = (...ranking: Array<string>) => ({ json: { ranking } })
const cited = (id: string, quote: string) => ({ json: { answer: "2 euros a day.", citations: [{ id, quote }] } })
const nothing = { answer: "Nothing was found on this in the documents.", citations: [] }

describe.concurrent("retrieval", () => {
  it("answers from the reranked passages, once its ids and quotes are real", async () => {
    const right = cited("returns.md#2", "costs 2 euros a day")
    const { status, stdout, stderr, sent } = await ask(late, [
      ranked("fees.md#1"),
      ranked("returns.md#3", "returns.md#2"),
      cited("visiting.md#3", "open late"),
      cited("returns.md#2", "costs 9 euros a day"),
      right
    ])
    expect(status, stderr).toBe(0)
    expect(JSON.parse(stdout)).toEqual(right.json)
    expect(sent[0]).toMatch(/Passages:\n\{"id":"returns.md#2"[^]*open late/)
    expect(sent[1]).toContain('There is no passage "fees.md#1"')
    expect(sent[2]?.match(/\w+\.md#\d/g)).toEqual(["returns.md#3", "returns.md#2"])
    expect(sent[3]).toContain('There is no passage "visiting.md#3"')
    expect(sent[4]).toContain('does not say "costs 9 euros a day"')
  })

  it("fails rather than give an answer whose citation does not exist", async () => {
    const invented = cited("fees.md#1", "2 euros")
    const { status, stdout, stderr } = await ask(late, [ranked("returns.md#2"), invented, invented, invented])
    expect({ status, stdout }).toEqual({ status: 1, stdout: "" })
    expect(stderr).toContain('There is no passage "fees.md#1"')
  })

  it.each([
    { question: "Quokkas?", script: [] },
    { question: late, script: [ranked()] }
  ])("generates nothing when no passage bears on $question", async ({ question, script }) => {
    const { stdout, sent } = await ask(question, script)
    expect(JSON.parse(stdout)).toEqual(nothing)
    expect(sent).toHaveLength(script.length)
  })

  it("says what to set when there is no model", async () => {
    expect(await run(late)).toMatchObject({ status: 1, stderr: expect.stringContaining("KEYFLOW_MODEL") })
  })

  it("reads a file with a BOM and CRLF, and names one that is not UTF-8", async () => {
    expect(await readPassages(join(project.folder, "windows"))).toEqual([
      { id: "a.md#1", text: "One line." },
      { id: "a.md#2", text: "Two." }
    ])
    await expect(readPassages(join(project.folder, "latin1"))).rejects.toThrow("a.txt is not UTF-8")
  })
})
