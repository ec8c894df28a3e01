import * as Effect from "effect/Effect"
import type { FlowGraph } from "../../graph/graph.ts"
import { livenessOf } from "../../graph/liveness.ts"
import { catching, type Failure } from "../failure.ts"
import { type Call, enter, type Frame, type KeyContext, pick } from "../frame.ts"
import type { Cells } from "../values/cell.ts"
import { subflowContext } from "./reads.ts"

/** Runs a flow's steps over its own context, and gives the cells of its output. */
export const runFlow = (flow: FlowGraph, context: KeyContext, frame: Frame): Effect.Effect<Cells, Failure> => {
  const flows = `${frame.flows}/${flow.id}@${flow.version}`
  return Effect.map(frame.interpreter.runBlock(livenessOf(flow), context, { ...frame, flows }), () =>
    pick(
      context,
      flow.output.map((field) => field.name)
    )
  )
}

/** Runs the flow that is a node's work. `frame` is the node's own, with whatever the attempt changes. */
export const runSubflow = (call: Call, flow: FlowGraph, frame: Frame): Effect.Effect<Cells, Failure> =>
  Effect.flatMap(
    catching(() => subflowContext(call)),
    (context) => runFlow(flow, context, enter(frame, call.path, call.path))
  )
