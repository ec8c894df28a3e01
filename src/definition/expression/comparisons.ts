import type { ASTNode } from "@marcbachmann/cel-js"
import type * as AST from "effect/SchemaAST"
import { casesOf, typeAt } from "../../graph/check/cases.ts"
import type { View } from "../context.ts"
import { hint, type Item } from "../item.ts"

const pathOf = (node: ASTNode): ReadonlyArray<string> | undefined => {
  if (node.op === "id") return [node.args]
  const outer = node.op === "." ? pathOf(node.args[0]) : undefined
  return node.op === "." && outer ? [...outer, node.args[1]] : undefined
}

/** CEL has no literal types, so it would let `kind == "biling"` be false for ever. Macros' bodies are passed over. */
export const checkComparisons = (node: ASTNode, types: ReadonlyMap<string, AST.AST>, item: Item, view: View): void => {
  const compare = (subject: ASTNode, other: ASTNode): void => {
    const [key = "", ...fields] = pathOf(subject) ?? []
    const whole = types.get(key)
    const type = whole && typeAt(whole, fields)
    const cases = type && casesOf(type)
    if (!cases?.closed || other.op !== "value" || typeof other.args !== "string" || cases.allows(other.args)) return
    const near = hint(other.args, cases.literals, ` The values are ${cases.literals.join(", ")}.`)
    view.report(
      item,
      `${view.who} compares "${[key, ...fields].join(".")}" with "${other.args}", which it cannot be.${near}`
    )
  }
  if (node.op === "==" || node.op === "!=") {
    compare(node.args[0], node.args[1])
    compare(node.args[1], node.args[0])
  } else if (node.op === "in" && node.args[1].op === "list") {
    for (const each of node.args[1].args) compare(node.args[0], each)
  } else if (node.op === "&&" || node.op === "||" || node.op === "?:" || node.op === "!_") {
    for (const each of [node.args].flat()) checkComparisons(each, types, item, view)
  }
}
