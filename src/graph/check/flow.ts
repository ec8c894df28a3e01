import * as Schema from "effect/Schema"
import type * as AST from "effect/SchemaAST"
import type { Problem } from "../broken-contract.ts"
import type { FlowGraph, KeySchema } from "../graph.ts"
import { checkBlock } from "./block.ts"
import { fits } from "./fits.ts"
import { checkCarry } from "./loop.ts"
import { checkId, checkKeyName, type Observer, type StepCheck, readKey, reportKey } from "./step-check.ts"
import { type Key, Scope } from "./scope.ts"
import { unionOf } from "./union.ts"

/** A flow whose output is only named. */
export interface FlowDraft extends Pick<FlowGraph, "id" | "input" | "carry" | "steps"> {
  readonly output: ReadonlyArray<{ readonly key: string; readonly optional: boolean }>
  /** See `StepCheck`. */
  readonly candidate?: boolean
}

export interface Checked {
  /** In the order of the steps. */
  readonly problems: ReadonlyArray<Problem>
  /** To be relied on only when there are no problems. */
  readonly output: FlowGraph["output"]
}

// A key collected from a narrowed one has a narrower type than its writer's schema.
const schemaOf = ({ schema, declared }: Key): AST.AST => (fits(schema, declared) ? schema : declared)

/** Finds every broken contract of a flow, and its output's schemas. Subflows are taken as already checked. */
export const checkFlow = (
  { id, input, carry = [], steps, output, candidate = false }: FlowDraft,
  observe?: Observer
): Checked => {
  const ends: Array<{
    readonly check: Pick<StepCheck, "who" | "path">
    readonly keys: ReadonlyArray<Key | undefined>
  }> = []
  const top: StepCheck = {
    who: `Flow "${id}"`,
    path: [],
    isolated: false,
    candidate,
    problems: [],
    narrowedReads: [],
    observe,
    onEnd: ({ who, path }, there) => {
      observe?.(undefined, there)
      ends.push({ check: { who, path }, keys: output.map(({ key }) => there.get(key)) })
    }
  }
  const scope = new Scope()
  checkId(top, id)
  for (const { name, schema, optional } of input) {
    checkKeyName(top, name)
    scope.write(name, scope.newKey(schema.ast, !optional))
  }
  checkCarry(carry, scope, top)
  checkBlock(steps, scope, top)
  observe?.(undefined, scope)

  const fields = output.flatMap(({ key: name, optional }, index): FlowGraph["output"] => {
    const atEnds = ends.flatMap(({ keys }) => keys[index] ?? [])
    const onlyAtEnds = optional && atEnds.length > 0 && scope.get(name) === undefined
    const last = onlyAtEnds ? undefined : readKey({ ...top, who: "The output", at: "output" }, scope, name, optional)
    if (!optional && last?.certain) {
      for (const { check, keys } of ends)
        if (!keys[index]?.certain) reportKey({ ...top, ...check, at: "exit" }, "endsWithoutKey", name)
    }
    if (last !== undefined && atEnds.length === 0 && scope.get(name) === undefined) return []
    const keys = [...(last ? [last] : []), ...atEnds]
    const field = { name, schema: Schema.make<KeySchema>(unionOf(keys.map(schemaOf))), optional }
    const isNarrowed = keys.some(({ type, declared }) => type !== declared)
    return [isNarrowed ? { ...field, narrowed: unionOf(keys.map(({ type }) => type)) } : field]
  })
  return { problems: top.problems, output: fields }
}
