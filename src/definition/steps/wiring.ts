// `with` and `into`: where a node's reads come from, and where its writes go.
import * as Schema from "effect/Schema"
import * as AST from "effect/SchemaAST"
import { parseKey } from "../../builder/keys.ts"
import { fits } from "../../graph/check/fits.ts"
import type { KeySchema, NodeStep, Read, Values, Write } from "../../graph/graph.ts"
import { absentKey, mistypedKey } from "../../graph/sentences.ts"
import { codecOf, describedBy, isForeign, Misfit, readValue } from "../../values/index.ts"
import { type StepDraft, lookUp, privateKey, type View } from "../context.ts"
import type { Position } from "../invalid-definition.ts"
import { entriesOf, hint, isText, type Item } from "../item.ts"
import { type Binding, bindingOf, valuesOf, wholePlaceholder } from "../template.ts"

/** The entries of `with` or `into`, by the read or write that each names. A registry shows these by their keys. */
export const wired = <Entry extends Read>(
  item: Item | undefined,
  entries: ReadonlyArray<Entry>,
  side: "with" | "into",
  view: View
): ReadonlyMap<Entry, Item> => {
  const found = new Map<Entry, Item>()
  const keys = entries.map(({ key }) => key)
  const verb = side === "with" ? "read" : "write"
  for (const [name, value] of entriesOf(item, `${view.who} needs "${side}"`, view.report)) {
    const named = entries.filter(({ key }) => key === name)
    for (const entry of named) found.set(entry, value)
    if (named.length > 0) continue
    view.report(
      value.label ?? value,
      `${view.who} does not ${verb} "${name}".${hint(name, keys, ` It ${verb}s ${keys.join(", ") || "nothing"}.`)}`
    )
  }
  return found
}

export const writesInto = (step: NodeStep, into: Item | undefined, view: View): ReadonlyArray<Write> => {
  const { writes, spareWrites = [] } = step
  const targets = wired(into, [...writes, ...spareWrites], "into", view)
  return [...writes, ...spareWrites.filter((write) => targets.has(write))].map((write) => {
    const target = targets.get(write)
    if (isText(target) && !target.value.includes("{{")) return { ...write, key: target.value }
    if (target) view.report(target, `${view.who} needs "into.${write.key}" to be the name of a key, without {{ }}.`)
    return write
  })
}

/** The key that a value names, if it is no more than `{{key}}`. */
export const renamedTo = (item: Item): string | undefined => {
  const path = wholePlaceholder(item)
  return path === undefined || path.includes(".") ? undefined : parseKey(path).key
}

/** A transform in another library hides the type of its result. */
const isOpaque = (type: AST.AST): boolean => isForeign(type) && AST.isAny(type)

/** Whether a read's own transform has yet to make its value from one of this type. */
const needsTransform = ({ schema }: Read, type: AST.AST | undefined): boolean =>
  schema !== undefined && type !== undefined && isOpaque(schema.ast) && !AST.isAny(type)

/** A value in its JSON form, so a date is text. */
const bindLiteral = (read: Read, schema: KeySchema, item: Item, binding: Binding, view: View): Binding => {
  const value = (): unknown => {
    const { value: checked, problems } = readValue(schema, binding.value({}))
    if (problems !== undefined) throw new Misfit(problems)
    return checked
  }
  try {
    value()
  } catch (error) {
    if (!(error instanceof Misfit)) throw error
    const advice = isText(item) && view.keys?.has(item.value) ? ` To pass the key, write "{{${item.value}}}".` : ""
    view.report(item, `${view.who} cannot take this value as "${read.key}". ${error.message}.${advice}`)
  }
  return { ...binding, type: schema.ast, value }
}

const hasDefault = ({ schema, optional }: Read): boolean =>
  !optional && schema !== undefined && codecOf(schema).hasDefault

/**
 * A value for a read, checked against its schema. One that the definition puts together is given to the schema, whose
 * defaults and transforms then apply. One that it only picks out has been through its writer's.
 */
const bindRead = (read: Read, item: Item, view: View): Binding => {
  const { schema = Schema.Any, optional } = read
  const [codec, defaulted] = [codecOf(schema), hasDefault(read)]
  const binding = bindingOf(item, view, optional || defaulted)
  if (binding.keys.length === 0) return bindLiteral(read, schema, item, binding, view)
  const picked = wholePlaceholder(item)
  const given = picked === undefined || needsTransform(read, binding.type) ? codec.inputSchema : undefined
  if (!fits(binding.type, given ? describedBy(given, true) : schema.ast))
    view.report(item, mistypedKey(view.who, picked ?? read.key))
  else if (binding.optional && !optional && !defaulted) view.report(item, absentKey(view.who, picked ?? read.key))
  else if (given === undefined && !defaulted) return binding
  const value = (values: Values): unknown => {
    const found = binding.value(values)
    return (found === undefined ? defaulted : given) ? codec.accept(found) : found
  }
  return { ...binding, type: schema.ast, optional: binding.optional && optional, value }
}

/** What a read gets: the value in `with`, or else the key of its own name, or else its default or nothing. */
export const bindingFor = (read: Read, item: Item | undefined, at: Position, view: View): Binding => {
  const { key, schema = Schema.Any, optional } = read
  if (item !== undefined || view.keys?.has(key) || !(optional || hasDefault(read)))
    return bindRead(read, item ?? { line: at.line, column: at.column, value: `{{${key}}}` }, view)
  return {
    type: schema.ast,
    optional,
    keys: [],
    value: () => (optional ? undefined : codecOf(schema).accept(undefined))
  }
}

/** Whether a read can take this key as it is. The first pass knows no keys, and infers the flow's input from such reads. */
const takesAsIs = (read: Read, key: string, { keys }: View): boolean =>
  keys === undefined || !(needsTransform(read, keys.get(key)?.type) || (hasDefault(read) && !keys.get(key)?.certain))

/** A node that works out values from keys. What it reads was checked where the user wrote it. */
export const generatedNode = (
  id: string,
  bindings: ReadonlyArray<readonly [string, Binding]>,
  { keys }: View
): NodeStep => ({
  kind: "node",
  id,
  reads: [...new Set(bindings.flatMap(([, binding]) => binding.keys))]
    .filter((key) => keys?.has(key))
    .map((key) => ({ name: key, key, schema: undefined, optional: !keys?.get(key)?.certain })),
  writes: bindings.map(([key, { type, optional }]) => ({
    name: key,
    key,
    schema: Schema.make<KeySchema>(type),
    optional
  })),
  work: { kind: "function", run: (values: Values) => valuesOf(bindings, values) },
  policy: {}
})

/** The node, after the one that prepares its values if `with` holds more than renames. */
export const wire = (step: NodeStep, draft: StepDraft): ReadonlyArray<NodeStep> => {
  const given = wired(draft.fields.get("with"), step.reads, "with", draft)
  const bindings: Array<readonly [string, Binding]> = []
  const reads = step.reads.map((read) => {
    const item = given.get(read)
    const named = item === undefined ? read.key : renamedTo(item)
    if (named !== undefined && takesAsIs(read, named, draft)) {
      // The checker lets an optional read go without a writer, which here would hide a slip.
      if (item !== undefined && read.optional) lookUp(draft, named, item, true)
      return { ...read, key: named }
    }
    const key = privateKey(draft.path, read.name)
    bindings.push([key, bindingFor(read, item, draft.item, draft)])
    return { ...read, key }
  })
  const fitted = { ...step, reads, writes: writesInto(step, draft.fields.get("into"), draft) }
  return bindings.length === 0 ? [fitted] : [generatedNode(`${step.id}.with`, bindings, draft), fitted]
}
