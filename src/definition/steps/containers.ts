import * as AST from "effect/SchemaAST"
import {
  type BuildBlock,
  parseBranch,
  parseLoop,
  parseMap,
  parseParallel,
  parseRace
} from "../../builder/containers.ts"
import { Given } from "../../builder/options.ts"
import { casesOf, typeAt } from "../../graph/check/cases.ts"
import { fits } from "../../graph/check/fits.ts"
import type { Block, Step, Values } from "../../graph/graph.ts"
import { impossibleArm, missingArm, openBranch } from "../../graph/sentences.ts"
import { type StepDraft, privateKey, tolerantly, viewAt } from "../context.ts"
import { conditionOf, type Expression, expressionOf } from "../expression/index.ts"
import { entriesOf, hint, isText, type Item, plain } from "../item.ts"
import { wholePlaceholder } from "../template.ts"
import { schemasOf } from "../types.ts"
import { type Container, forms } from "./forms.ts"
import { generatedNode } from "./wiring.ts"

// The blocks are made before the builder's parser asks for them.
const made: BuildBlock = ({ value }) => value as Block

const parsed = (
  draft: StepDraft,
  parse: (id: string, given: Given, build: BuildBlock) => Step,
  options: Values,
  standIns?: Values
): Step | undefined => tolerantly(draft, options, (left) => parse(draft.id, new Given(draft, left), made), standIns)

/** `key`, `key.field` or `key?`, with or without braces; undefined for an expression. */
const keyIn = (item: Item): string | undefined =>
  wholePlaceholder(item) ?? (isText(item) && /^[\p{L}\p{M}\p{N}_.-]+\??$/u.test(item.value) ? item.value : undefined)

const armOf = (name: string, item: Item, { pass, path }: StepDraft): Block => {
  pass.locate([...path, name], { item: { ...item, ...item.label } })
  return pass.block(item, [...path, name])
}

const armsOf = (field: string, draft: StepDraft): Values => {
  const item = draft.fields.get(field)
  if (item === undefined) draft.report(draft.item, `${draft.who} needs "${field}".`)
  const arms = entriesOf(item, `${draft.who} needs "${field}"`, draft.report)
  return Object.fromEntries(Array.from(arms, ([name, steps]) => [name, armOf(name, steps, draft)]))
}

const checkArms = ({ outcomes, type }: Expression, item: Item, { who, report, fields }: StepDraft): void => {
  const arms = fields.get("arms")?.fields ?? new Map<string, Item>()
  const otherwise = fields.get("otherwise")
  if (!["bool", "string", "double", "dyn", "null"].includes(type)) {
    return report(item, `${who} is on an expression that is not a string, a number or a boolean.`)
  }
  if (outcomes === undefined) {
    const twoWay = type === "dyn" && arms.has("true") && arms.has("false")
    return otherwise || twoWay ? undefined : report(item, openBranch(who, String(item.value)))
  }
  const unmet = outcomes.filter((name) => !arms.has(name))
  for (const [name, arm] of arms) {
    if (!outcomes.includes(name))
      report(arm.label ?? arm, impossibleArm(who, name) + hint(name, outcomes, ` It gives ${outcomes.join(" or ")}.`))
  }
  if (otherwise === undefined) for (const name of unmet) report(item, missingArm(who, name))
  else if (unmet.length === 0) report(otherwise.label ?? otherwise, impossibleArm(who, "otherwise"))
}

/** An arm is picked by the value as text, so `1.0` would never be. */
const checkNumberArms = ({ fields, who, report }: StepDraft): void => {
  for (const [name, arm] of fields.get("arms")?.fields ?? []) {
    const usual = String(Number(name))
    if (name !== usual)
      report(arm.label ?? arm, impossibleArm(who, name) + (usual === "NaN" ? "" : ` Write it as ${usual}.`))
  }
}

const selectorOf = (item: Item, draft: StepDraft): Values => {
  const on = keyIn(item)
  if (on !== undefined) {
    const [key = "", ...fields] = on.split(".")
    const whole = draft.keys?.get(key)?.type
    const type = whole && typeAt(whole, fields)
    if (type && casesOf(type).open && fits(type, AST.number)) checkNumberArms(draft)
    return { on }
  }
  let sound = true
  const report: StepDraft["report"] = (at, sentence) => {
    sound = false
    draft.report(at, sentence)
  }
  const expression = expressionOf(item, { ...draft, report })
  if (sound) checkArms(expression, item, draft)
  if (expression.type === "double") checkNumberArms(draft)
  return { reads: expression.keys, choose: expression.evaluate }
}

const branch = (item: Item, draft: StepDraft): Step | undefined => {
  const otherwise = draft.fields.get("otherwise")
  const misplaced = draft.fields.get("arms")?.fields?.get("otherwise")
  if (misplaced)
    draft.report(misplaced.label ?? misplaced, `${draft.who} has "otherwise" among its arms. Put it beside "arms".`)
  return parsed(draft, parseBranch, {
    ...selectorOf(item, draft),
    arms: armsOf("arms", draft),
    otherwise: otherwise && armOf("otherwise", otherwise, draft)
  })
}

/** A container whose arms stand in the field that names it. */
const ofArms =
  (form: "parallel" | "race", parse: typeof parseParallel | typeof parseRace) =>
  (item: Item, draft: StepDraft): Step | undefined => {
    const arms = armsOf(form, draft)
    return item.fields && parsed(draft, parse, { ...plain(draft.fields, forms[form]), arms })
  }

const [parallel, race] = [ofArms("parallel", parseParallel), ofArms("race", parseRace)]

const map = (item: Item, draft: StepDraft): Step | undefined => {
  const [over, body] = [keyIn(item), draft.fields.get("body")]
  if (body === undefined) draft.report(draft.item, `${draft.who} needs "body", a list of steps.`)
  if (over === undefined || /[.?]/.test(over)) {
    draft.report(
      item,
      `${draft.who} needs "map" to be the name of a key that holds a list, not a field or an expression.`
    )
    return undefined
  }
  return parsed(draft, parseMap, {
    ...plain(draft.fields, forms.map),
    over,
    body: body ? draft.pass.block(body, draft.path) : []
  })
}

/** A condition is worked out by a node at the end of each round. */
const roundCheck = (item: Item, key: string, { pass, who, path }: StepDraft): Step => {
  const view = viewAt(pass, who, item)
  const { keys, evaluate } = conditionOf(item, view)
  const step = generatedNode(
    `${path.at(-1)}.until`,
    [[key, { type: AST.boolean, optional: false, keys, value: evaluate }]],
    view
  )
  pass.made(step, item)
  return step
}

const loop = (item: Item, draft: StepDraft): Step | undefined => {
  const { fields, pass, path, who, report } = draft
  const until = fields.get("until")
  const named = until && keyIn(until)
  const key = named === undefined || named.includes(".") ? privateKey(path, "until") : named
  if (until === undefined) report(draft.item, `${who} needs "until", a boolean key or a condition.`)
  const check = key === named ? [] : [roundCheck(until ?? { ...draft.item, value: true }, key, draft)]
  const options = {
    ...plain(fields, forms.loop),
    until: key,
    carry: schemasOf(fields.get("carry"), `${who} needs "carry"`, report),
    body: [...pass.block(item, path), ...check]
  }
  return parsed(draft, parseLoop, options, { max: 1, onLimit: "fail" })
}

export const containers: Readonly<Record<Container, (item: Item, draft: StepDraft) => Step | undefined>> = {
  branch,
  parallel,
  race,
  map,
  loop
}
