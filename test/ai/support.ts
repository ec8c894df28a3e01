import { Schema as S } from "effect"
import { onTestFinished } from "vitest"
import { llm, model } from "../../src/ai/index.ts"
import { flow } from "../../src/index.ts"
import { modelServer } from "../../src/testing/model-server.ts"
import { observed } from "../support/running.ts"

export const serve = async (script) => {
  const server = await modelServer(script)
  onTestFinished(() => server.close())
  return server
}

export const titler = (options = {}) =>
  llm("title", {
    reads: { article: S.String },
    writes: { title: S.String },
    prompt: ({ article }) => `Name this: ${article}`,
    ...options
  })

export const alone = (node) =>
  flow("f", { input: { article: S.String, hidden: S.optional(S.String) } })
    .node(node)
    .output(...node.step.writes.map(({ key, optional }) => (optional ? `${key}?` : key)))

export const input = { article: "tides", hidden: "not for the model" }

export const good = { json: { title: "Tides" }, usage: { input: 10, output: 5 } }

export const atOnce = { times: 3, delay: 0 }

/** Runs one node against a script, and gives the outcome with the server's requests. */
export const play = async (script, node = titler(), { budget, ...modelOptions } = {}) => {
  const server = await serve(script)
  const result = await observed(alone(node), input, { services: model(server.model, modelOptions), budget })
  return { ...result, requests: server.requests, usage: result.events.at(-1).usage }
}

export const apiError = (status, message, code) => ({ status, body: { error: { message, code } } })
