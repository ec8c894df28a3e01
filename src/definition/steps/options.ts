// The options of a node. Those that the builder takes as functions are expressions or registered nodes here.
import * as Schema from "effect/Schema"
import { policyOptions } from "../../builder/policy.ts"
import { type NodeValue, nodeValue } from "../../builder/values.ts"
import type { LimitContext, NodeStep, Read, StepContext, Values } from "../../graph/graph.ts"
import { codecOf } from "../../values/index.ts"
import { type StepDraft, tolerantly, viewOf } from "../context.ts"
import { conditionOf } from "../expression/index.ts"
import { hint, isText, type Item, knownFields, plain } from "../item.ts"
import { textOption, valuesOf } from "../template.ts"
import { bindingFor, renamedTo, wired, writesInto } from "./wiring.ts"

export const toolNamed = (item: Item, { pass: { registry }, report }: StepDraft): NodeValue | undefined => {
  const tool = isText(item) ? registry.get(item.value) : undefined
  if (tool !== undefined) return tool
  const ids = registry.nodes.map(({ id }) => id)
  const all = ids.length === 0 ? " None is registered." : ids.length <= 12 ? ` The tools are ${ids.join(", ")}.` : ""
  report(
    item,
    isText(item) ? `There is no tool "${item.value}".${hint(item.value, ids, all)}` : "This must be the id of a tool."
  )
  return undefined
}

/** `id`, or `{ use: id, ... }`. */
const reference = (item: Item, option: string, others: ReadonlyArray<string>, draft: StepDraft) => {
  const fields = isText(item)
    ? new Map([["use", item]])
    : knownFields(item, ["use", ...others], `"${option}"`, draft.report)
  return { fields, step: toolNamed(fields.get("use") ?? item, draft)?.step }
}

const fallbackOf = (item: Item, draft: StepDraft): unknown => {
  const { fields, step } = reference(item, "fallback", ["on", "with", "into"], draft)
  if (step === undefined) return undefined
  const given = wired(fields.get("with"), step.reads, "with", draft)
  const reads = step.reads.map((read) => {
    const value = given.get(read)
    const key = value && renamedTo(value)
    if (value && key === undefined)
      draft.report(value, `${draft.who} can give its fallback only its own reads, as in "{{text}}".`)
    return { ...read, key: key ?? read.key }
  })
  const use = nodeValue({ ...step, reads, writes: writesInto(step, fields.get("into"), draft) })
  return fields.has("on") ? { on: fields.get("on")?.value, use } : use
}

/** A registered function that runs beside a node, on the values in `visible`. */
const sideStep = (item: Item, option: string, visible: ReadonlyArray<Read>, draft: StepDraft) => {
  const { fields, step } = reference(item, option, ["with", "timeout", "retry"], draft)
  if (step === undefined) return undefined
  const { work, policy } = step
  if (work.kind !== "function" || work.model !== undefined || policy.confirm) {
    draft.report(
      item,
      `${draft.who} needs "${option}" to be a plain node: not a flow, a wait, a model or one that asks to be confirmed.`
    )
    return undefined
  }
  const view = viewOf(draft, option, visible)
  const given = wired(fields.get("with"), step.reads, "with", view)
  const bindings = step.reads.map((read) => {
    const binding = bindingFor(read, given.get(read), item, view)
    const value = (values: Values): unknown => {
      const found = binding.value(values)
      return found === undefined || read.schema === undefined ? found : codecOf(read.schema).conform(found)
    }
    return [read.name, { ...binding, value }] as const
  })
  const { retry, timeout } = policy
  const ownRetry =
    retry?.kind === "times" ? { times: retry.times, delay: retry.delay, while: retry.while } : retry?.schedule
  return {
    options: { timeout, retry: ownRetry, ...plain(fields, ["timeout", "retry"]) },
    run: (values: Values, context: StepContext): unknown => work.run(valuesOf(bindings, values), context)
  }
}

const extra = (name: string, schema: Read["schema"]): Read => ({ name, key: name, schema, optional: false })

export const notifyOf = (item: Item, reads: ReadonlyArray<Read>, draft: StepDraft): unknown => {
  const about = [extra("runId", Schema.String), extra("wait", Schema.String), extra("reminder", Schema.Boolean)]
  const side = sideStep(item, "notify", [...about, ...reads], draft)
  const run = (input: Values, context: StepContext): unknown =>
    side?.run({ ...Object.fromEntries(about.map(({ name }) => [name, Reflect.get(context, name)])), ...input }, context)
  return { ...side?.options, run }
}

const compensationOf = (item: Item, { reads, writes }: NodeStep, draft: StepDraft): unknown => {
  const side = sideStep(item, "compensate", [...reads, ...writes], draft)
  const run = (input: Values, written: Values | undefined, context: StepContext): unknown =>
    side?.run({ ...input, ...written }, context)
  return { ...side?.options, run }
}

const validationOf = (item: Item, { reads, writes }: NodeStep, draft: StepDraft): unknown => {
  const fields = item.fields && knownFields(item, ["that", "message"], '"validate"', draft.report)
  const [that = item, message] = [fields?.get("that"), fields?.get("message")]
  if (message && !isText(message)) draft.report(message, `${draft.who} needs "validate.message" to be text.`)
  const { evaluate } = conditionOf(that, viewOf(draft, "validate", [...reads, ...writes]))
  const complaint = isText(message) ? message.value : `This must hold: ${String(that.value)}`
  return (written: Values, input: Values) => (evaluate({ ...input, ...written }) ? undefined : complaint)
}

const confirmationOf = (item: Item, { reads }: NodeStep, draft: StepDraft): unknown => {
  if (item.fields === undefined) return item.value
  const [when, notify] = [item.fields.get("when"), item.fields.get("notify")]
  return {
    ...plain(item.fields),
    ...(when && { when: conditionOf(when, viewOf(draft, "confirm.when", reads)).evaluate }),
    ...(notify && { notify: notifyOf(notify, reads, draft) })
  }
}

const ofRun = [
  extra("runId", Schema.String),
  extra("tenant", Schema.String),
  extra("labels", Schema.Record(Schema.String, Schema.String))
]

const limitOf = (item: Item, { reads }: NodeStep, draft: StepDraft): unknown => {
  const by = item.fields?.get("by")
  if (item.fields === undefined || by === undefined) return item.value
  const { keys, value } = textOption(by, "limit.by", viewOf(draft, "limit.by", [...ofRun, ...reads]))
  if (isText(by) && keys.length === 0)
    draft.report(by, `${draft.who} needs "limit.by" to hold a placeholder, as in "{{tenant}}".`)
  return {
    ...plain(item.fields),
    by: (input: Values, { runId, tenant = "", labels }: LimitContext) => value({ runId, tenant, labels, ...input })
  }
}

/** The node under the step's id, with the step's options. */
export const withOptions = (node: NodeValue, draft: StepDraft): NodeStep => {
  const { step } = node
  const made = (name: string, make: (item: Item) => unknown): Values => {
    const item = draft.fields.get(name)
    return item === undefined ? {} : { [name]: make(item) }
  }
  const options = {
    ...plain(draft.fields, ["description", ...policyOptions]),
    ...made("skipIf", (item) => conditionOf(item, viewOf(draft, "skipIf", step.reads)).evaluate),
    ...made("validate", (item) => validationOf(item, step, draft)),
    ...made("fallback", (item) => fallbackOf(item, draft)),
    ...made("compensate", (item) => compensationOf(item, step, draft)),
    ...made("confirm", (item) => confirmationOf(item, step, draft)),
    ...made("limit", (item) => limitOf(item, step, draft)),
    id: draft.id
  }
  return tolerantly(draft, options, node.with)?.step ?? { ...step, id: draft.id }
}
