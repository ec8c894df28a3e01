import * as AST from "effect/SchemaAST"
import type { LoopStep } from "../graph.ts"
import { badUntil, mistypedKey, overwrittenKey } from "../sentences.ts"
import { fits } from "./fits.ts"
import { type CheckBlock, checkKeyName, type Place, reportKey } from "./place.ts"
import { Scope } from "./scope.ts"

export const checkLoop = (step: LoopStep, scope: Scope, place: Place, checkBlock: CheckBlock): void => {
  const body = new Scope(scope, "loop")
  for (const { name, schema } of step.carry) {
    checkKeyName(place, name)
    const exists = scope.get(name) !== undefined
    if (exists) reportKey(place, overwrittenKey, name)
    body.write(name, { ...(exists ? body.refusedKey() : body.newKey(schema.ast, false)), fillable: true })
  }
  const reliances: Place["reliances"] = []
  checkBlock(step.body, body, { ...place, reliances })

  // A later round starts with what the one before it wrote, whatever an enclosing branch found.
  for (const reliance of reliances) {
    if (body.written.has(reliance.name)) reportKey({ ...place, ...reliance.place }, mistypedKey, reliance.name)
    else if (reliance.narrowedIn < scope.loops) place.reliances.push(reliance)
  }

  const until = body.get(step.until)
  const type = step.carry.find(({ name }) => name === step.until)?.schema.ast ?? until?.type ?? AST.any
  if (!until?.certain || until.freshFor < body.loops || !fits(type, AST.boolean)) reportKey(place, badUntil, step.until)
  scope.learnFrom([body])
  for (const name of body.written) {
    const key = body.get(name)!
    scope.write(name, { ...key, fillable: false, freshFor: Math.min(key.freshFor, scope.loops) })
  }
}
