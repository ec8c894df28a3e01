import type { ModelSetup } from "../../ai/options.ts"
import type { Field, FlowGraph, NodeStep } from "../../graph/graph.ts"
import type { ModelTraits } from "../../graph/model-work.ts"
import { define } from "../define.ts"
import type { Registry } from "../registry.ts"
import type { Size } from "./size.ts"

/** A `plan` node's definition, parsed. Its `prompt` is the goal. */
export interface Planner extends ModelSetup {
  readonly reads: ReadonlyArray<Field>
  readonly writes: ReadonlyArray<Field>
  /** With the options that they have as tools. */
  readonly tools: ReadonlyArray<NodeStep>
  /** Of those tools alone. */
  readonly registry: Registry
  readonly size: Size
  readonly maxSteps: number
  readonly maxExecutions: number
  readonly traits: ModelTraits
}

/** The flow that a plan's text describes. Throws `InvalidDefinition`. */
export const flowOf = ({ reads, writes, registry }: Planner, text: string): FlowGraph =>
  define(text, registry, { file: "plan", restricted: { input: reads, output: writes } }).graph
