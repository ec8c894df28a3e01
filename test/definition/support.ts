import { Schema as S } from "effect"
import { define, registry } from "../../src/definition/index.ts"
import { node, runPromise } from "../../src/index.ts"

export const classify = node("classify", {
  description: "Finds a ticket's intent.",
  reads: { ticket: S.String },
  writes: { intent: S.Literals(["billing", "tech"]) },
  run: ({ ticket }) => ({ intent: ticket.includes("invoice") ? "billing" : "tech" })
})
export const say = node("say", {
  reads: { text: S.String, suffix: S.optional(S.String) },
  writes: { said: S.String },
  run: ({ text, suffix = "" }) => ({ said: text + suffix })
})
export const count = node("count", {
  reads: { text: S.String },
  writes: { words: S.Number },
  run: ({ text }) => ({ words: text.split(" ").length })
})
export const echo = node("echo", {
  reads: { value: S.Json },
  writes: { echoed: S.Json },
  run: ({ value }) => ({ echoed: value })
})
export const broken = node("broken", {
  reads: { text: S.String },
  writes: { said: S.String },
  sends: true,
  run: () => Promise.reject(new Error("down"))
})

export const tools = registry(classify, say, count, echo, broken)

export const ran = (source, input = {}, options) => runPromise(define(source, tools), input, options)

/** The lines of the error, without the file's name. */
export const problems = (source, options) => {
  try {
    define(source, tools, options)
    return []
  } catch (error) {
    if (error._tag !== "InvalidDefinition") throw error
    return error.problems.map(({ line, column, sentence }) => `${line}:${column}: ${sentence}`)
  }
}

export const everyForm = `
flow: all
version: 2
input: { ticket: string, notes: "string[]" }
steps:
  - classify
  - { id: greet, use: broken, with: { text: "{{ticket}}" }, into: { said: reply }, retry: { times: 0 }, timeout: 5 seconds, fallback: say }
  - id: route
    branch: intent
    arms:
      billing: [{ fail: No. }]
      tech: []
  - id: both
    parallel:
      a: [{ use: count, with: { text: "{{ticket}}" } }]
      b: [{ use: count, with: { text: "{{reply}}" } }]
    partition: [words]
  - id: each
    map: notes
    as: text
    body: [say]
    collect: { all: said }
  - id: again
    loop:
      - id: ask
        approval: { reads: [reply], writes: { done: boolean }, deadline: 1 day, role: clerk }
    until: done
    max: 3
    onLimit: fail
  - id: paid
    signal: { writes: { receipt: string } }
  - id: inner
    flow: { input: { text: string }, steps: [say], output: [said] }
    with: { text: "{{receipt}}" }
output: [reply, words, all, said]
`

export const withModels = `
flow: models
input: { ticket: string }
steps:
  - { id: nap, sleep: 1 milli }
  - id: title
    llm: { system: Be brief., prompt: "Title: {{ticket}}", writes: { title: string }, text: true }
  - id: pick
    decide: { prompt: "{{title}}", into: team, choices: [a, b], otherwise: person }
  - id: help
    agent: { prompt: "Help {{team}}", tools: [classify], given: [ticket], maxTurns: 2, writes: { answer: string }, text: true }
`
