import type { Problem } from "../broken-contract.ts"
import type { Step } from "../graph.ts"
import { checkBranch, checkRace } from "./branch.ts"
import { checkLoop } from "./loop.ts"
import { checkMap } from "./map.ts"
import { checkNode } from "./node.ts"
import { checkParallel } from "./parallel.ts"
import { type CheckBlock, checkId, type StepCheck, report, reportId } from "./step-check.ts"
import type { Scope } from "./scope.ts"

type Named = Extract<Step, { readonly id: string }>

const subjects = {
  node: "Node",
  branch: "Branch",
  parallel: "Parallel",
  race: "Race",
  map: "Map",
  loop: "Loop"
} as const

const checkStep = (step: Named, before: Step | undefined, scope: Scope, check: StepCheck): void => {
  switch (step.kind) {
    case "node":
      return checkNode(step, scope, check)
    case "branch":
      return checkBranch(step, scope, check, checkBlock)
    case "parallel":
      return checkParallel(step, scope, check, checkBlock)
    case "race":
      return checkRace(step, scope, check, checkBlock)
    case "map":
      return checkMap(step, before, scope, check, checkBlock)
    case "loop":
      return checkLoop(step, scope, check, checkBlock)
    default:
      return step satisfies never
  }
}

export const checkBlock: CheckBlock = (block, scope, around, mayLeave = false) => {
  const ids = new Set<string>()
  for (const [index, step] of block.entries()) {
    if (step.kind === "end" || step.kind === "fail") {
      const last = index === block.length - 1
      const exit: StepCheck = { ...around, at: "exit" }
      if (!mayLeave || around.isolated) report(exit, "misplacedExit")
      else if (!last) report(exit, "unreachableStep")
      else if (step.kind === "end") around.onEnd(around, scope)
      if (last) return true
      continue
    }
    const check = { ...around, who: `${subjects[step.kind]} "${step.id}"`, path: [...around.path, step.id] }
    check.observe?.(step, scope)
    checkId(check, step.id)
    if (ids.has(step.id)) reportId(check, "duplicateId", step.id)
    ids.add(step.id)
    const problems: StepCheck["problems"] = []
    checkStep(step, block[index - 1], scope, { ...check, problems })
    // As in the source, a container comes before the steps in it.
    const isInner = ({ path }: Problem): number => Number(path.length > check.path.length)
    for (const problem of problems.toSorted((a, b) => isInner(a) - isInner(b))) check.problems.push(problem)
  }
  return false
}
