// What decides whether the command line gives a flow to an engine or to the in-memory runner.
import type { FlowGraph } from "../graph/graph.ts"
import { nodesIn } from "../graph/traverse.ts"
import { codecOf } from "../runtime/values/codec.ts"

/** Any engine refuses a flow with a `Redacted` key. */
export const holdsSecret = ({ input, steps }: FlowGraph): boolean =>
  [...input, ...nodesIn(steps).flatMap(({ writes }) => writes)].some(({ schema }) => codecOf(schema).secret)

export const canPause = ({ steps }: FlowGraph): boolean =>
  nodesIn(steps).some(
    ({ work: { kind }, policy: { confirm, onFailure, onCrash } }) =>
      kind === "approval" || kind === "signal" || confirm === true || onFailure === "escalate" || onCrash === "escalate"
  )
