import type { Block, NodeStep, Step } from "../graph/graph.ts"
import { armSegment } from "../graph/path.ts"

const placesOfNode = ({ work, policy }: NodeStep, path: string): Array<string> => {
  const fallback = policy.fallback?.use
  return [
    path,
    ...(work.kind === "flow" ? placesIn(work.flow.steps, `${path}/`) : []),
    ...(typeof fallback === "function" ? [`${path}:fallback`] : []),
    ...(typeof fallback === "object" ? placesOfNode(fallback, `${path}:fallback`) : []),
    ...(policy.compensate === undefined ? [] : [`${path}:undo`])
  ]
}

const placesOf = (step: Step, prefix: string): Array<string> => {
  switch (step.kind) {
    case "node":
      return placesOfNode(step, prefix + step.id)
    case "branch":
      return [...step.arms, { name: "otherwise", steps: step.otherwise ?? [] }].flatMap(({ name, steps }) =>
        placesIn(steps, `${prefix}${step.id}/${armSegment(name)}/`)
      )
    case "parallel":
      return step.arms.flatMap(({ name, steps }) => placesIn(steps, `${prefix}${step.id}/${name}/`))
    case "map":
    case "loop":
      return placesIn(step.body, `${prefix}${step.id}[]/`)
    case "end":
    case "fail":
      return []
  }
}

/** The path of everything that can be stubbed, with `[]` where a run would put an index. */
export const placesIn = (block: Block, prefix = ""): Array<string> => block.flatMap((step) => placesOf(step, prefix))
