import type { FlowGraph } from "../graph/graph.ts"
import { placesIn } from "../graph/traverse.ts"

/** The path of everything that can be stubbed, with `[]` where a run would put an index. */
export const stubPlaces = (flow: FlowGraph): ReadonlyArray<string> =>
  Array.from(placesIn(flow.steps)).flatMap(({ step, pattern }) => {
    if (step.kind !== "node") return []
    const { fallback, compensate, confirm } = step.policy
    const beside = { fallback: typeof fallback?.use === "function", undo: compensate !== undefined, confirm }
    return [pattern, ...Object.entries(beside).flatMap(([suffix, has]) => (has ? [`${pattern}:${suffix}`] : []))]
  })
