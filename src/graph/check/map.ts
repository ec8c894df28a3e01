import * as Schema from "effect/Schema"
import * as AST from "effect/SchemaAST"
import { elementOf } from "../../values/ast.ts"
import { ErrorInfo } from "../error-info.ts"
import type { MapStep, Step } from "../graph.ts"
import { keysWrittenBy } from "../traverse.ts"
import { isGuarded, isOpaque, membersOf } from "./members.ts"
import {
  type CheckBlock,
  checkKeyName,
  checkNewKey,
  type StepCheck,
  readKey,
  reportKey,
  reportUnskipped
} from "./step-check.ts"
import { type Key, Scope } from "./scope.ts"

const arrayOf = (element: AST.AST): AST.AST => new AST.Arrays(false, [], [element])

const arrayWithGaps = (element: AST.AST): AST.AST => arrayOf(new AST.Union([element, AST.undefined]))

const failuresOf = (item: AST.AST): AST.AST =>
  arrayOf(Schema.Struct({ index: Schema.Number, item: Schema.make<Schema.Top>(item), error: ErrorInfo }).ast)

const itemOf = (step: MapStep, body: Scope, check: StepCheck): Key => {
  const list = body.get(step.over)
  const mayBeArray = membersOf(list?.type ?? AST.any).every(
    (member) => AST.isArrays(member) || isOpaque(member) || isGuarded(member)
  )
  if (mayBeArray) readKey(check, body, step.over, false)
  else reportKey(check, "notAnArray", step.over)
  const type = list && elementOf(list.type)
  // In a branch arm, the key may be known to be an array although its schema allows more.
  return list && type ? body.newKey(elementOf(list.schema) ?? type, true, type) : body.refusedKey()
}

/** Items start before their producer ends, so the body can have none of its writes. */
const checkProducer = (step: MapStep, before: Step | undefined, body: Scope, check: StepCheck): void => {
  if (before?.kind !== "node" || !before.writes.some(({ key }) => key === step.over)) {
    if (body.get(step.over) !== undefined) reportKey(check, "nothingToStream", step.over)
    return
  }
  for (const name of keysWrittenBy(before)) {
    const key = body.get(name)
    if (key !== undefined) body.assume(name, { ...key, unfinished: true })
  }
}

export const checkMap = (
  step: MapStep,
  before: Step | undefined,
  scope: Scope,
  check: StepCheck,
  checkBlock: CheckBlock
): void => {
  const body = new Scope(scope, "map")
  const item = itemOf(step, body, check)
  if (step.stream) checkProducer(step, before, body, check)
  body.assume(step.as, checkNewKey(check, scope, step.as) ? item : body.refusedKey())
  checkBlock(step.body, body, { ...check, isolated: true })

  const targets = new Map<string, Key>()
  const gather = (name: string, from: Key | undefined, wrap: (ast: AST.AST) => AST.AST): void => {
    checkKeyName(check, name)
    const clash = targets.has(name) ? "keyWrittenTwice" : scope.get(name) && "overwrittenKey"
    if (clash) reportKey(check, clash, name)
    targets.set(name, clash || !from ? scope.refusedKey() : scope.newKey(wrap(from.schema), true, wrap(from.type)))
  }
  for (const { into, from, optional } of step.collect) {
    gather(into, readKey(check, body, from, optional), optional ? arrayWithGaps : arrayOf)
  }
  if (step.failuresInto !== undefined) {
    if (step.onItemFailure !== "skip") reportUnskipped(check, "failuresInto")
    gather(step.failuresInto, item, failuresOf)
  }
  for (const [name, key] of targets) scope.write(name, key)
}
