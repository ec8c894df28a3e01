// The seam between the builder's public types and its implementation.
import { makeFlow } from "./make-flow.ts"
import { makeNode } from "./make-node.ts"
import type { MakeFlow } from "./types/builder.ts"
import type { MakeNode, MakeSpawn } from "./types/node.ts"
import type { MakeQuestion, MakeSleep } from "./types/wait.ts"
import { makeSpawn } from "./values.ts"
import { makeApproval, makeSignal, makeSleep } from "./waits.ts"

// The casts: the implementation takes plain values and checks, as it builds, the rules that these types prove.

/**
 * Starts a flow. Chain its steps, then end it with `.output(...)`.
 *
 * @example
 * const greet = flow("greet", { input: { name: Schema.String } })
 *   .node("say", { reads: ["name"], writes: { text: Schema.String }, run: ({ name }) => ({ text: `Hi ${name}` }) })
 *   .output("text")
 */
export const flow: MakeFlow = makeFlow as unknown as MakeFlow

/**
 * Makes a node for use in any flow that has its reads. For a step used once, pass `.node` an id and options instead.
 *
 * @example
 * const count = node("count", {
 *   reads: { text: Schema.String },
 *   writes: { words: Schema.Number },
 *   run: ({ text }) => ({ words: text.split(" ").length })
 * })
 */
export const node: MakeNode = makeNode as unknown as MakeNode

/**
 * Makes a node that pauses the run until a person answers. The answer is its writes. It needs an engine.
 *
 * @example
 * const signOff = approval("signOff", {
 *   reads: { total: Schema.Number },
 *   writes: { approved: Schema.Boolean },
 *   require: "approved"
 * })
 */
export const approval: MakeQuestion<"approval"> = makeApproval as unknown as MakeQuestion<"approval">

/**
 * Makes a node that waits for another system, such as a webhook. Unlike an approval, it keeps an answer that comes
 * before the run reaches it. It needs an engine.
 *
 * @example
 * const paid = signal("paid", { writes: { receipt: Schema.String }, deadline: "3 days" })
 */
export const signal: MakeQuestion<"signal"> = makeSignal as unknown as MakeQuestion<"signal">

/**
 * Makes a node that waits for a `duration`, or `until` a date. In an engine it outlasts the process.
 *
 * @example
 * const coolOff = sleep("coolOff", { duration: "14 days" })
 */
export const sleep: MakeSleep = makeSleep as unknown as MakeSleep

/**
 * Makes a node that starts a run of `flow`, exactly once, and goes on without waiting for it. It reads the flow's
 * input and writes `runId`. It needs an engine. To wait for the result, add the flow itself as a subflow.
 *
 * @example
 * const order = flow("order", { input: { email: Schema.String } }).node(spawn(followUp)).output("runId")
 */
export const spawn: MakeSpawn = makeSpawn as unknown as MakeSpawn

export { AnswerRecord } from "../graph/answer-record.ts"
export type { NotifyContext } from "../graph/graph.ts"
export type { Durable, Runnable } from "./runnable.ts"
export type { Builder, DynamicBuilder, FlowOptions } from "./types/builder.ts"
export type {
  InputOf,
  JsonAnswersOf,
  JsonInputOf,
  JsonOf,
  JsonOutputOf,
  JsonSignalsOf,
  OutputOf
} from "./types/flow-types.ts"
export type { AnySchema, Schemas } from "./types/schemas.ts"
export type { Flow, Node, SomeNode } from "./types/node.ts"
export type { RetryOption } from "./types/options.ts"
export type { NodeOptions } from "./types/shared-options.ts"
export type { AnswerOf } from "./types/wait.ts"

// Users need not write these, but the declaration file of a module that exports a node or builder names them.
export type { ErrorInfo, ItemFailure } from "../graph/error-info.ts"
export type { Built, Left } from "./types/nested.ts"
export type { BuilderOf, Extended } from "./types/builder.ts"
export type { Head } from "./types/output.ts"
export type { Group, Inside, Part } from "./types/parts.ts"
export type { Flat } from "./types/inference.ts"
export type { EncodedOf, Forms, FormsOf, Inputs, Values } from "./types/schemas.ts"
export type { Asks, Handles, Needs, Work } from "./types/settings.ts"
export type { Block, Context, End, Key, Outcome, Nesting, State } from "./types/state.ts"
