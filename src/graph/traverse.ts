import type { Block, NodeStep, Step } from "./graph.ts"

/** The blocks that share a step's context: a branch's arms then its `otherwise`, a parallel's arms, or a body. */
export const blocksOf = (step: Step): ReadonlyArray<Block> => {
  switch (step.kind) {
    case "branch":
      return [...step.arms.map((arm) => arm.steps), ...(step.otherwise === undefined ? [] : [step.otherwise])]
    case "parallel":
      return step.arms.map((arm) => arm.steps)
    case "map":
    case "loop":
      return [step.body]
    case "node":
    case "end":
    case "fail":
      return []
  }
}

/** Every node at any depth, those in subflows and fallbacks included. */
export function* nodesIn(block: Block): Generator<NodeStep> {
  for (const step of block) {
    for (const inner of blocksOf(step)) yield* nodesIn(inner)
    if (step.kind !== "node") continue
    yield step
    if (step.work.kind === "flow") yield* nodesIn(step.work.flow.steps)
    const fallback = step.policy.fallback?.use
    if (typeof fallback === "object") yield* nodesIn([fallback])
  }
}
