import { type Block, blocksOf, type NodeStep, type Step } from "../graph/index.ts"
import type { FlowGraph } from "../index.ts"
import { armPath, indexPath, prefixIn, stepPath, withoutIndices } from "../journal/index.ts"

/** A step of a flow as plain data, for drawing. */
export interface Shape {
  readonly id: string
  readonly kind: "subflow" | "program" | "approval" | "signal" | "sleep" | "spawn" | Step["kind"]
  /** Its path, with `[]` for each index. */
  readonly pattern: string
  /** Such as `llm` or `agent`. */
  readonly label?: string
  readonly description?: string
  /** Context keys. */
  readonly reads: ReadonlyArray<string>
  readonly writes: ReadonlyArray<string>
  /** The name is an arm's, and empty for a body or a subflow. */
  readonly blocks: ReadonlyArray<{ readonly name: string; readonly steps: ReadonlyArray<Shape> }>
}

/** What `GET /flows/<flow>/graph` gives. Use it to draw a flow in a page of your own. */
export interface FlowShape {
  readonly id: string
  readonly version: number
  readonly input: ReadonlyArray<string>
  readonly output: ReadonlyArray<string>
  readonly steps: ReadonlyArray<Shape>
}

const nodeKinds = {
  function: "node",
  flow: "subflow",
  program: "program",
  approval: "approval",
  confirm: "approval",
  escalation: "approval",
  signal: "signal",
  spawn: "spawn",
  sleep: "sleep"
} as const

const keysOf = (entries: ReadonlyArray<{ readonly key: string }>): Array<string> => entries.map(({ key }) => key)

const insideOf = ({ work }: NodeStep, pattern: string): Shape["blocks"] => {
  if (work.kind === "flow") return [{ name: "", steps: shapesOf(work.flow.steps, prefixIn(pattern)) }]
  if (work.kind !== "program") return []
  return Array.from(
    Map.groupBy(work.parts, ({ place }) => place),
    ([place, parts]) => ({
      name: withoutIndices(place),
      steps: parts.map(({ step }) => shapeOf(step, prefixIn(stepPath(pattern, place))))
    })
  )
}

const shapeOf = (step: Step, prefix: string): Shape => {
  const id = "id" in step ? step.id : step.kind
  const pattern = prefix + id
  const bare = { id, kind: step.kind, pattern, reads: [], writes: [], blocks: [] }
  switch (step.kind) {
    case "node": {
      const { work, description, policy } = step
      const label = work.kind === "function" ? work.model?.label : work.kind === "program" ? work.label : undefined
      return {
        ...bare,
        kind: nodeKinds[work.kind],
        ...(label !== undefined && { label }),
        ...(description !== undefined && { description }),
        reads: keysOf(step.reads),
        writes: [...keysOf(step.writes), ...(policy.errorInto === undefined ? [] : [policy.errorInto])],
        blocks: insideOf(step, pattern)
      }
    }
    case "branch":
    case "race":
    case "parallel": {
      const blocks = blocksOf(step).map((block, index) => {
        const name = step.arms[index]?.name ?? "otherwise"
        return { name, steps: shapesOf(block, prefixIn(armPath(pattern, name))) }
      })
      if (step.kind === "race") return { ...bare, writes: step.into === undefined ? [] : [step.into], blocks }
      if (step.kind === "parallel") return { ...bare, writes: step.partition, blocks }
      return { ...bare, reads: keysOf(step.selector.kind === "choose" ? step.selector.reads : [step.selector]), blocks }
    }
    case "map":
    case "loop": {
      const blocks = [{ name: "", steps: shapesOf(step.body, prefixIn(indexPath(pattern))) }]
      if (step.kind === "loop") return { ...bare, reads: [step.until], blocks }
      const failures = step.failuresInto === undefined ? [] : [step.failuresInto]
      return { ...bare, reads: [step.over], writes: [...step.collect.map(({ into }) => into), ...failures], blocks }
    }
    case "end":
      return bare
    case "fail":
      return { ...bare, description: step.reason }
  }
}

const shapesOf = (block: Block, prefix: string): ReadonlyArray<Shape> => block.map((step) => shapeOf(step, prefix))

export const flowShapeOf = ({ id, version, input, output, steps }: FlowGraph): FlowShape => ({
  id,
  version,
  input: input.map(({ name }) => name),
  output: output.map(({ name }) => name),
  steps: shapesOf(steps, "")
})
