import { Schema as S } from "effect"
import { plan } from "../../src/definition/plan/index.ts"
import { flow, node } from "../../src/index.ts"
import { serve } from "../ai/agent-support.ts"
import { observed } from "../support/running.ts"

export const planned = (...steps) => ({ json: { steps } })

export const each = (id, over, as, body, more = {}) => ({ id, map: over, as, body, ...more })

/** Tools, and a log of what they have done. */
export const workshop = (options = {}) => {
  const log = []
  const tool = (id, definition) =>
    node(id, {
      ...definition,
      run: (input) => (log.push([id, ...Object.values(input)].join(" ")), definition.run?.(input)),
      ...options[id]
    })
  const range = (n) => Array.from({ length: n }, (_, index) => index + 1)
  const tools = [
    tool("double", {
      description: "Doubles a number",
      reads: { n: S.Int },
      writes: { result: S.Int },
      run: ({ n }) => ({ result: 2 * n })
    }),
    tool("range", { reads: { n: S.Int }, writes: { list: S.Array(S.Int) }, run: ({ n }) => ({ list: range(n) }) }),
    tool("touch", { reads: { item: S.Int } }),
    tool("check", { writes: { done: S.Boolean }, run: () => ({ done: false }) }),
    tool("say", { reads: { text: S.String } })
  ]
  return { log, tools }
}

export const planner = (tools, options = {}) =>
  plan("job", {
    reads: { n: S.Int },
    writes: { result: S.Int },
    goal: ({ n }) => `Double ${n}.`,
    tools,
    maxSteps: 8,
    ...options
  })

export const office = (job) =>
  flow("office", { input: { n: S.Int } })
    .node(job)
    .output("result")

export const attempt = async (script, options = {}, n = 2) => {
  const { services, requests } = await serve(script)
  const { log, tools } = workshop()
  return { ...(await observed(office(planner(tools, options)), { n }, { services })), requests, log }
}

export const lastMessage = ({ body }) => body.messages.at(-1).content
