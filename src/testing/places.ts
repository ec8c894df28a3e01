import type { FlowGraph } from "../graph/graph.ts"
import { placesIn } from "../graph/traverse.ts"
import { sidePath } from "../journal/path.ts"

/** The path of everything that can be stubbed, with `[]` where a run would put an index. */
export const stubPlaces = (flow: FlowGraph): ReadonlyArray<string> =>
  Array.from(placesIn(flow.steps)).flatMap(({ step, pattern }) => {
    if (step.kind !== "node") return []
    const { fallback, compensate, confirm } = step.policy
    const sides = [
      typeof fallback?.use === "function" && "fallback",
      compensate && "undo",
      confirm && "confirm"
    ] as const
    return [pattern, ...sides.flatMap((side) => (side ? [sidePath(pattern, side)] : []))]
  })
