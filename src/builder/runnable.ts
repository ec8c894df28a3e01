import type { FlowGraph } from "../graph/graph.ts"

/** What it takes to run a flow: its graph, and the types of its input, output, own errors and services. */
export interface Runnable<in Input, out Output, out E = never, out R = never> {
  readonly id: string
  readonly graph: FlowGraph
  /** Carries the types; never set. */
  readonly "~run"?: (input: Input) => { readonly output: Output; readonly error: E; readonly services: R }
}

/** Among the services of a node or flow that can pause. No Layer gives it: only an engine runs such a flow. */
export interface Durable {
  readonly "~durable": true
}
