import * as Schema from "effect/Schema"
import type * as AST from "effect/SchemaAST"
import type { ParallelStep } from "../graph.ts"
import {
  type CheckBlock,
  checkId,
  inArm,
  type KeyRule,
  mayBeElsewhere,
  type StepCheck,
  reportKey
} from "./step-check.ts"
import { type Key, Scope } from "./scope.ts"

type ByArm = ReadonlyArray<{ readonly arm: string; readonly key: Key }>

const byArm = (writers: ByArm, side: "schema" | "type"): AST.AST => {
  const fields = writers.map(({ arm, key }) => {
    const schema = Schema.make<Schema.Top>(key[side])
    return [arm, key.certain ? schema : Schema.optionalKey(schema)] as const
  })
  return Schema.Struct(Object.fromEntries(fields)).ast
}

export const checkParallel = (step: ParallelStep, scope: Scope, check: StepCheck, checkBlock: CheckBlock): void => {
  const arms = step.arms.map(({ name, steps }) => {
    const own = new Scope(scope)
    checkId(inArm(check, name), name)
    checkBlock(steps, own, { ...inArm(check, name), isolated: true })
    return { name, own }
  })
  const writes = arms.flatMap(({ name: arm, own }) =>
    [...own.written].map((name) => ({ name, arm, key: own.get(name)! }))
  )
  const writersOf = Map.groupBy(writes, ({ name }) => name)

  const refuse = (rule: KeyRule, name: string): void => {
    reportKey(check, rule, name)
    scope.write(name, scope.refusedKey())
  }
  for (const [name, writers] of writersOf) {
    if (step.partition.includes(name)) continue
    if (writers.length > 1) refuse("sharedKey", name)
    else scope.write(name, writers[0]!.key)
  }
  for (const name of step.partition) {
    const writers = writersOf.get(name) ?? []
    if (scope.get(name) !== undefined) refuse("overwrittenKey", name)
    else if (writers.length === 0 && !mayBeElsewhere(check, name, writersOf.keys())) refuse("unusedPartition", name)
    else scope.write(name, scope.newKey(byArm(writers, "schema"), true, byArm(writers, "type")))
  }
}
