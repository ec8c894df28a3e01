// CEL keeps integers and doubles apart, and has no budget. So an expression is written out again, with every number a
// double and, for running, every operand passed through a meter.
import type { ASTNode } from "@marcbachmann/cel-js"
import { type Pattern, patternOf } from "../pattern.ts"

export class Unfit extends Error {}

export interface Rewritten {
  readonly source: string
  /** The keys that it reads. */
  readonly keys: ReadonlySet<string>
  readonly patterns: ReadonlyMap<string, Pattern>
}

const macros = new Set(["all", "exists", "exists_one", "map", "filter"])
const givesInteger = /^(size|int|indexOf|lastIndexOf|get[A-Z]\w+)$/
const takesIntegersFrom = new Map([
  ["substring", 0],
  ["indexOf", 1],
  ["lastIndexOf", 1],
  ["split", 1]
])
const withheld = new Set(["bind", "bytes", "uint", "type"])

const literal = (value: unknown): string => {
  if (typeof value === "bigint" && !Number.isSafeInteger(Number(value)))
    throw new Unfit(`${value} is too large to be exact`)
  if (typeof value === "bigint" || typeof value === "number") return Number(value).toExponential()
  if (typeof value === "object" && value !== null) throw new Unfit("it has no bytes or unsigned numbers")
  return JSON.stringify(value)
}

export const rewrite = (root: ASTNode, metered: boolean): Rewritten => {
  const keys = new Set<string>()
  const patterns = new Map<string, Pattern>()
  const meter = (name: string, text: string): string => (metered ? `${name}(${text})` : text)

  const call = (
    name: string,
    receiver: ASTNode | undefined,
    given: ReadonlyArray<ASTNode>,
    bound: ReadonlyArray<string>
  ): string => {
    const [first, ...rest] = given
    const all = receiver ? [receiver, ...given] : given
    const weighed = (node: ASTNode): string => meter(name === "size" ? "kf_step" : "kf_weigh", print(node, bound))
    if (withheld.has(name) || name.startsWith("kf_")) throw new Unfit(`it has no function "${name}"`)
    if (name === "has" && !receiver && first?.op === ".") return `has(${print(first, bound)})`
    if (receiver && macros.has(name) && first?.op === "id") {
      const bodies = rest.map((body) => meter("kf_step", print(body, [...bound, first.args])))
      return `${meter("kf_range", print(receiver, bound))}.${name}(${[first.args, ...bodies].join(", ")})`
    }
    const last = all.at(-1)
    const fixed = last?.op === "value" && typeof last.args === "string" ? last.args : undefined
    if ((name === "matches" || name === "duration") && fixed === undefined)
      throw new Unfit(`"${name}" needs text in quotes`)
    if (name === "matches" && fixed !== undefined) {
      const pattern = patternOf(fixed)
      if (typeof pattern === "string") throw new Unfit(pattern)
      patterns.set(fixed, pattern)
      const [text = "", ...others] = all.map(weighed)
      return `${text}.${metered ? "kf_matches" : name}(${others.join(", ")})`
    }
    const from = takesIntegersFrom.get(name) ?? Infinity
    // A time zone is slow to apply.
    const each = (node: ASTNode): string => (name.startsWith("get") ? meter("kf_slow", weighed(node)) : weighed(node))
    const list = given.map((node, index) => (index >= from ? `int(${each(node)})` : each(node))).join(", ")
    const called = metered && name === "join" && given.length > 0 ? "kf_join" : name
    const text = `${receiver ? `${weighed(receiver)}.` : ""}${called}(${list})`
    return givesInteger.test(name) ? `double(${text})` : text
  }

  const print = (node: ASTNode, bound: ReadonlyArray<string>): string => {
    const inner = (each: ASTNode): string => print(each, bound)
    const counted = (each: ASTNode): string => meter("kf_step", inner(each))
    switch (node.op) {
      case "value":
        return `(${literal(node.args)})`
      case "id":
        if (!bound.includes(node.args)) keys.add(node.args)
        return node.args
      case ".":
        return `${inner(node.args[0])}.${node.args[1]}`
      case "[]":
        return `${inner(node.args[0])}[kf_index(${inner(node.args[1])})]`
      case ".?":
      case "[?]":
        throw new Unfit("it has no optional access; use has(...)")
      case "call":
        return call(node.args[0], undefined, node.args[1], bound)
      case "rcall":
        return call(node.args[0], node.args[1], node.args[2], bound)
      case "list":
        return `[${node.args.map(counted).join(", ")}]`
      case "map":
        return `{${node.args.map((entry) => entry.map(counted).join(": ")).join(", ")}}`
      case "?:":
        return `(${counted(node.args[0])} ? ${inner(node.args[1])} : ${inner(node.args[2])})`
      case "!_":
      case "-_":
        return `(${node.op[0]}${counted(node.args)})`
      default: {
        const text = `(${node.args.map((side) => meter("kf_weigh", inner(side))).join(` ${node.op} `)})`
        return node.op === "/" || node.op === "%" ? meter("kf_finite", text) : text
      }
    }
  }
  return { source: print(root, []), keys, patterns }
}
