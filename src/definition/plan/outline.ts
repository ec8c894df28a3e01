import { toOutline } from "../../graph/diagram-outline.ts"
import type { Block, FlowGraph, Step } from "../../graph/graph.ts"
import { isPrivate } from "../context.ts"
import { withBlocks } from "./blocks.ts"
import type { Size } from "./size.ts"

/** A step's id is the model's choice, so the tool is named as well: no step can pass for another tool's. */
const shown = (step: Step, size: Size): Step => {
  if (step.kind !== "node") return withBlocks(step, (block) => written(block, size))
  const tool = size.toolOf(step)
  return {
    ...step,
    id: tool === step.id ? tool : `${step.id} (${tool})`,
    reads: step.reads.map((read) => (isPrivate(read.key) ? { ...read, key: `${read.name} (set in the plan)` } : read))
  }
}

const written = (block: Block, size: Size): Block =>
  block.filter((step) => size.counts(step)).map((step) => shown(step, size))

/** A plan as a tree of text for a person, with a line for each step that its model wrote. */
export const outlineOf = (flow: FlowGraph, size: Size): string =>
  toOutline({ ...flow, steps: written(flow.steps, size) })
