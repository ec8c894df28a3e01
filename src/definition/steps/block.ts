import { nearestSpelling } from "../../builder/spelling.ts"
import { flowValue, isFlow, makeSpawn, type NodeValue } from "../../builder/values.ts"
import type { Block } from "../../graph/graph.ts"
import { duplicateId } from "../../graph/sentences.ts"
import { exitSegment, type StepDraft, type Pass, viewAt } from "../context.ts"
import { type Fields, hint, isText, type Item, knownFields, plain } from "../item.ts"
import { containers } from "./containers.ts"
import { type Container, fieldsOf, type Form, formsFor, isContainer } from "./forms.ts"
import { inlineNode } from "./inline.ts"
import { toolNamed, withOptions } from "./options.ts"
import { wire } from "./wiring.ts"

const spawnOf = (item: Item, draft: StepDraft): NodeValue | undefined => {
  const tool = toolNamed(item, draft)
  if (isFlow(tool)) return makeSpawn(tool)
  if (tool !== undefined) draft.report(item, `${draft.who} can spawn only a flow, and "${tool.id}" is a node.`)
  return undefined
}

const nodeOf = (form: Exclude<Form, Container>, item: Item, draft: StepDraft): NodeValue | undefined => {
  if (form === "use") return toolNamed(item, draft)
  if (form === "spawn") return spawnOf(item, draft)
  return form === "flow" ? flowValue(draft.pass.subflow(item, draft.id)) : inlineNode(form, item, draft)
}

const stepsFor = (form: Form, item: Item, draft: StepDraft): Block => {
  if (isContainer(form)) return [containers[form](item, draft) ?? []].flat()
  const node = nodeOf(form, item, draft)
  if (node === undefined) return []
  // Steps that differ only in their text share a function, so the text is part of what a cached result is kept under.
  const text = JSON.stringify([form, item.value, plain(draft.fields, ["with", "into", "validate", "fallback"])])
  const own = node.step.identity
  const identity = (): string => JSON.stringify([text, typeof own === "function" ? own() : own])
  return wire({ ...withOptions(node, draft), identity }, draft)
}

const exitOf = (item: Item, { registry, report }: Pass): Block | undefined => {
  if (item.value === "end" && registry.get("end") === undefined) return [{ kind: "end" }]
  const reason = item.fields?.get("fail")
  if (reason === undefined) return undefined
  knownFields(item, ["fail"], 'A "fail" step', report)
  if (!isText(reason) || reason.value.includes("{{"))
    report(reason, '"fail" takes a reason, as plain text with no {{ }}.')
  return [{ kind: "fail", reason: String(reason.value) }]
}

/** Undefined, with a report, if the fields name no form that may be used here. */
const formOf = (item: Item, given: Fields, { restricted, report, registry }: Pass): Form | undefined => {
  const allowed = formsFor(restricted)
  const [form, second] = formsFor(false).filter((name) => given.has(name))
  if (second !== undefined) report(item, `A step cannot be both "${form}" and "${second}". Begin each step with "-".`)
  else if (form !== undefined && !allowed.includes(form))
    report(item, `A plan cannot have a "${form}" step. It can have ${allowed.join(", ")}.`)
  else if (form !== undefined) return form
  else if (registry.get(String(given.get("id")?.value))) return "use"
  else {
    const slip = [...given].find(([name]) => name !== "id" && nearestSpelling(name, allowed))
    const near = slip
      ? hint(slip[0], allowed)
      : hint(
          String(given.get("id")?.value),
          registry.nodes.map(({ id }) => id)
        )
    report(slip?.[1].label ?? item, `A step is a tool's id, or has one of ${allowed.join(", ")}.${near}`)
  }
  return undefined
}

const stepsOf = (item: Item, around: ReadonlyArray<string>, ids: Set<string>, pass: Pass): Block => {
  const exit = pass.restricted ? undefined : exitOf(item, pass)
  if (exit !== undefined) {
    pass.locate([...around, exitSegment], { item })
    return exit
  }
  const given: Fields = isText(item) ? new Map([["use", item]]) : (item.fields ?? new Map())
  const form = formOf(item, given, pass)
  const named = given.get("id")
  const subject = form && (given.get(form) ?? named)
  if (form === undefined || subject === undefined) return []
  if (named && !isText(named)) pass.report(named, 'A step needs "id" to be text. Put it in quotes.')
  const id = isText(named)
    ? named.value
    : (form === "use" || form === "spawn") && isText(subject)
      ? subject.value
      : form
  const who = `${isContainer(form) ? form.charAt(0).toUpperCase() + form.slice(1) : "Node"} "${id}"`
  const fields = knownFields({ ...item, fields: given }, fieldsOf(form, pass.restricted), who, pass.report)
  const draft: StepDraft = { ...viewAt(pass, who, item), pass, id, path: [...around, id], item, fields }
  const steps = stepsFor(form, subject, draft)
  // The checker tells steps apart by their ids, so it could not say which of two it means.
  if (ids.size === ids.add(id).size) {
    pass.report(named ?? item, `${duplicateId(id)} Give this step another "id".`)
    return []
  }
  for (const step of steps) if ("id" in step) pass.locate([...around, step.id], { item, keys: draft.keys })
  if (steps[0] !== undefined) pass.made(steps[0], item)
  return steps
}

/** A list of steps. One step may stand for a list of one, and nothing for an empty list. */
export const blockOf = (item: Item, path: ReadonlyArray<string>, pass: Pass): Block => {
  const ids = new Set<string>()
  return (item.items ?? (item.value === null ? [] : [item])).flatMap((each) => {
    const steps = stepsOf(each, path, ids, pass)
    if (steps.length === 0) pass.lost(each)
    return steps
  })
}
