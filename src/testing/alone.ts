import * as Schema from "effect/Schema"
import { ErrorInfo } from "../graph/error-info.ts"
import type { FlowGraph, NodeStep } from "../graph/graph.ts"

const unrenamed = <Use extends { readonly name: string }>(use: Use): Use => ({ ...use, key: use.name })

/** A flow of one node, whose input is the node's reads and whose output is its writes, under its own names. */
export const flowAround = (step: NodeStep): FlowGraph => {
  const { skipIf, onFailure, errorInto } = step.policy
  const maySkip = skipIf !== undefined || onFailure === "skip"
  return {
    id: step.id,
    version: 1,
    input: step.reads.map(({ name, schema = Schema.Unknown, optional }) => ({ name, schema, optional })),
    steps: [{ ...step, reads: step.reads.map(unrenamed), writes: step.writes.map(unrenamed) }],
    output: [
      ...step.writes.map(({ name, schema, optional }) => ({ name, schema, optional: optional || maySkip })),
      ...(errorInto === undefined ? [] : [{ name: errorInto, schema: ErrorInfo, optional: true }])
    ]
  }
}
