import type { Block, Step } from "../../graph/graph.ts"

/** The step with each block that is directly inside it changed. */
export const withBlocks = (step: Step, change: (block: Block) => Block): Step => {
  if (step.kind === "map" || step.kind === "loop") return { ...step, body: change(step.body) }
  if (step.kind !== "branch" && step.kind !== "parallel") return step
  const arms = step.arms.map((arm) => ({ ...arm, steps: change(arm.steps) }))
  return step.kind === "branch"
    ? { ...step, arms, otherwise: step.otherwise && change(step.otherwise) }
    : { ...step, arms }
}
