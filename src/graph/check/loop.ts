import * as AST from "effect/SchemaAST"
import type { Field, LoopStep } from "../graph.ts"
import { fits } from "./fits.ts"
import { type CheckBlock, checkNewKey, type StepCheck, reportKey } from "./step-check.ts"
import { Scope } from "./scope.ts"

/** Adds the keys that pass from round to round, or from run to run: absent at first, and open to a write. */
export const checkCarry = (carry: ReadonlyArray<Field>, scope: Scope, check: StepCheck): void => {
  for (const { name, schema } of carry) {
    const key = checkNewKey(check, scope, name) ? scope.newKey(schema.ast, false) : scope.refusedKey()
    scope.write(name, { ...key, fillable: true })
  }
}

export const checkLoop = (step: LoopStep, scope: Scope, check: StepCheck, checkBlock: CheckBlock): void => {
  const body = new Scope(scope, "loop")
  checkCarry(step.carry, body, check)
  const narrowedReads: StepCheck["narrowedReads"] = []
  checkBlock(step.body, body, { ...check, narrowedReads })

  // A later round starts with what the one before it wrote, whatever an enclosing branch found.
  for (const read of narrowedReads) {
    if (body.written.has(read.name)) reportKey({ ...check, ...read.check }, "mistypedKey", read.name)
    else if (read.narrowedIn < scope.loops) check.narrowedReads.push(read)
  }

  const until = body.get(step.until)
  if (!until?.certain || until.freshFor < body.loops || !fits(until.type, AST.boolean))
    reportKey(check, "badUntil", step.until)
  for (const name of body.learnt) {
    const key = scope.get(name)
    if (key !== undefined && body.get(name)!.certain) scope.assume(name, { ...key, certain: true })
  }
  for (const name of body.written) {
    const key = body.get(name)!
    scope.write(name, { ...key, fillable: false, freshFor: Math.min(key.freshFor, scope.loops) })
  }
}
