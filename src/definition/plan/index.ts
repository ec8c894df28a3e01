import { makePlan } from "./make-plan.ts"
import type { MakePlan } from "./types.ts"

// The cast: the implementation takes plain values and checks, as it builds, the rules that these types prove.

/**
 * Makes a node in which a model writes a flow from the given tools. The flow runs only once it has passed the
 * contracts. Use it when the steps depend on the request, and can be known, and shown to a person, before any runs.
 *
 * @example
 * const report = plan("report", {
 *   reads: { request: Schema.String },
 *   writes: { summary: Schema.String },
 *   goal: ({ request }) => request,
 *   tools: [querySales, summarize, mail],
 *   maxSteps: 6,
 *   confirm: true
 * })
 */
export const plan: MakePlan = makePlan as unknown as MakePlan

export { ExecutionLimit } from "./execution-limit.ts"
export type { PlanOptions } from "./types.ts"
