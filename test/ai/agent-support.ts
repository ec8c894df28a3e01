import { Schema as S } from "effect"
import { onTestFinished } from "vitest"
import { agent, model } from "../../src/ai/index.ts"
import { flow, node } from "../../src/index.ts"
import { modelServer } from "../../src/testing/model-server.ts"
import { observed } from "../support/running.ts"

export const calls = (...made) => ({ toolCalls: made.map(([name, input = {}]) => ({ name, input })) })
export const says = (answer) => ({ json: { answer } })

export const serve = async (script) => {
  const server = await modelServer(script)
  onTestFinished(() => server.close())
  return { ...server, services: model(server.model) }
}

/** Replies by how far the conversation has come, so that a repeated request gets the same reply. */
export const byTurn = (replies) => (request) => replies[turnOf(request)]
export const turnOf = ({ body }) => body.messages.filter(({ role }) => role === "assistant").length

export const resultTexts = ({ body }) =>
  body.messages.filter(({ role }) => role === "tool").map(({ content }) => content)
export const resultsIn = (request) => resultTexts(request).map((text) => JSON.parse(text))

export const helper = (tools, options = {}) =>
  agent("help", {
    reads: { question: S.String },
    writes: { answer: S.String },
    prompt: ({ question }) => question,
    tools,
    maxTurns: 6,
    ...options
  })

export const desk = (tools, options) =>
  flow("desk", { input: { question: S.String } })
    .node(helper(tools, options))
    .output("answer")

export const question = { question: "What is twice 2?" }

export const converse = async (script, tools, options?, runOptions?) => {
  const { services, requests } = await serve(script)
  const run = await observed(desk(tools, options), question, { services, ...runOptions })
  return { ...run, requests, results: requests.length === 0 ? [] : resultsIn(requests.at(-1)) }
}

/** A tool, and the numbers that it has been run with. */
export const doubler = (options = {}, id = "double") => {
  const ran = []
  const run = ({ n }) => (ran.push(n), { twice: 2 * n })
  return { ran, tool: node(id, { reads: { n: S.Int }, writes: { twice: S.Int }, run, ...options }) }
}
