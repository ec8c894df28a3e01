import * as AST from "effect/SchemaAST"
import type { Block, LoopStep } from "../graph.ts"
import { badUntil, overwrittenKey } from "../sentences.ts"
import { blocksOf } from "../traverse.ts"
import { fits } from "./fits.ts"
import { type CheckBlock, checkKeyName, type Place, reportKey } from "./place.ts"
import { Scope } from "./scope.ts"

const nodeWrites = (block: Block): ReadonlyArray<string> =>
  block.flatMap((step) =>
    step.kind === "node" ? step.writes.map(({ key }) => key) : blocksOf(step).flatMap(nodeWrites)
  )

export const checkLoop = (step: LoopStep, scope: Scope, place: Place, checkBlock: CheckBlock): void => {
  const body = new Scope(scope, "loop")
  // A later round starts with what the one before it wrote, whatever an enclosing branch found.
  for (const name of nodeWrites(step.body)) {
    const key = scope.get(name)
    if (key !== undefined) body.assume(name, { ...key, type: key.declared })
  }
  for (const { name, schema } of step.carry) {
    checkKeyName(place, name)
    const exists = scope.get(name) !== undefined
    if (exists) reportKey(place, overwrittenKey, name)
    body.write(name, { ...(exists ? body.refusedKey() : body.newKey(schema.ast, false)), fillable: true })
  }
  checkBlock(step.body, body, place)

  const until = body.get(step.until)
  if (until === undefined || !until.certain || until.freshFor < body.loops || !fits(until.type, AST.boolean)) {
    reportKey(place, badUntil, step.until)
  }
  for (const name of body.written) {
    const key = body.get(name)!
    scope.write(name, { ...key, fillable: false, freshFor: Math.min(key.freshFor, scope.loops) })
  }
}
