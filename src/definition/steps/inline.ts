// The nodes that a definition makes for itself: waits and model calls. Their reads take the types of the keys.
import * as DateTime from "effect/DateTime"
import * as Schema from "effect/Schema"
import { makeAgent } from "../../ai/agent/make-agent.ts"
import { decide } from "../../ai/decide.ts"
import { embed } from "../../ai/embed.ts"
import { llm } from "../../ai/llm.ts"
import { parseKey } from "../../builder/keys.ts"
import type { NodeFactory } from "../../builder/make-node.ts"
import type { NodeValue } from "../../builder/values.ts"
import { makeApproval, makeSignal, makeSleep } from "../../builder/waits.ts"
import { fits } from "../../graph/check/fits.ts"
import type { KeySchema, Read, Values } from "../../graph/graph.ts"
import { dateProblem } from "../../values/index.ts"
import { type StepDraft, lookUp, tolerantly } from "../context.ts"
import { type Fields, type Item, knownFields, namesOf, plain } from "../item.ts"
import { bindingOf, textOption, wholePlaceholder } from "../template.ts"
import { schemasOf } from "../types.ts"
import { innerFields } from "./forms.ts"
import { notifyOf, toolNamed } from "./options.ts"

export type InlineForm = keyof typeof innerFields

const factories: Readonly<Record<InlineForm, NodeFactory>> = {
  approval: makeApproval,
  signal: makeSignal,
  sleep: makeSleep,
  // Under their public types, these three are factories of plain values as well.
  llm: llm as unknown as NodeFactory,
  decide: decide as unknown as NodeFactory,
  embed: embed as unknown as NodeFactory,
  agent: makeAgent
}

const Moment = Schema.Union([Schema.Date, Schema.DateTimeUtc, Schema.String])

const wakeTime = (item: Item, draft: StepDraft, read: (key: string) => void): ((values: Values) => Date) => {
  const binding = bindingOf(item, draft)
  binding.keys.forEach(read)
  const dateOf = (values: Values): Date => {
    const value = binding.value(values)
    if (DateTime.isDateTime(value)) return DateTime.toDateUtc(value)
    if (typeof value !== "string") return value instanceof Date ? value : new Date(Number.NaN)
    return new Date(dateProblem(value) === undefined ? value : Number.NaN)
  }
  if (
    wholePlaceholder(item) === undefined && binding.keys.length === 0
      ? Number.isNaN(dateOf({}).getTime())
      : binding.optional || !fits(binding.type, Moment.ast)
  ) {
    draft.report(item, `${draft.who} needs "until" to be a date, such as "{{due}}" or 2030-01-31T09:00:00Z.`)
  }
  return dateOf
}

const textsToEmbed = (item: Item, draft: StepDraft, read: (key: string) => void): ((values: Values) => unknown) => {
  const { keys, type, optional, value } = bindingOf(item, draft)
  keys.forEach(read)
  if (optional || !fits(type, Schema.Array(Schema.String).ast))
    draft.report(item, `${draft.who} needs "values" to be a list of texts, such as "{{passages}}" or ["{{question}}"].`)
  return value
}

const fieldsIn = (form: InlineForm, item: Item, draft: StepDraft): Fields =>
  form === "sleep" && item.fields === undefined
    ? new Map([["duration", item]])
    : knownFields(item, innerFields[form], `The "${form}" of "${draft.id}"`, draft.report)

export const inlineNode = (form: InlineForm, item: Item, draft: StepDraft): NodeValue | undefined => {
  const { who, report, keys } = draft
  const fields = fieldsIn(form, item, draft)
  const options = plain(fields)
  const reads = new Map<string, Read & { readonly schema: KeySchema }>()
  const read = (key: string): void => {
    const known = keys?.get(key)
    if (known) reads.set(key, { name: key, key, schema: Schema.make<KeySchema>(known.type), optional: !known.certain })
    else reads.set(key, { name: key, key, schema: Schema.Any, optional: true })
  }
  for (const name of ["reads", "given"].flatMap((list) =>
    namesOf(fields.get(list), `${who} needs "${list}"`, report)
  )) {
    const { key, optional } = parseKey(name.value)
    lookUp(draft, key, name, optional)
    read(key)
  }
  for (const name of innerFields[form].some((field) => field === "prompt") ? ["prompt", "system"] : []) {
    const text = fields.get(name)
    if (text === undefined && name === "system") continue
    const template = textOption(text ?? { ...item, value: null }, name, draft)
    template.keys.forEach(read)
    options[name] = template.value
  }
  const [writes, tools, notify, until] = ["writes", "tools", "notify", "until"].map((name) => fields.get(name))
  if (writes) options["writes"] = schemasOf(writes, `${who} needs "writes"`, report)
  if (tools)
    options["tools"] = namesOf(tools, `${who} needs "tools"`, report).flatMap((name) => toolNamed(name, draft) ?? [])
  if (until) options["until"] = wakeTime(until, draft, read)
  if (form === "embed")
    options["values"] = textsToEmbed(fields.get("values") ?? { ...item, fields: new Map() }, draft, read)
  if (notify) options["notify"] = notifyOf(notify, [...reads.values()], draft)
  // Until the keys' types are known, no read could be shown to fit a tool.
  if (keys === undefined) delete options["given"]
  options["reads"] = Object.fromEntries(
    Array.from(reads, ([key, { schema, optional }]) => [key, optional ? Schema.optionalKey(schema) : schema])
  )
  if (form === "agent") options["description"] = draft.fields.get("description")?.value
  const standIns = { maxTurns: 1, duration: 0, ...(form === "decide" ? { otherwise: "" } : {}) }
  return tolerantly({ item, fields, report }, options, (left) => factories[form](draft.id, left), standIns)
}
