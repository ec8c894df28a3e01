import * as AST from "effect/SchemaAST"
import type { BranchStep, RaceStep } from "../graph.ts"
import { type Cases, casesOf, narrowed, selectedAt, takesAbsence } from "./cases.ts"
import { fits } from "./fits.ts"
import {
  type CheckBlock,
  checkId,
  checkNewKey,
  inArm,
  type StepCheck,
  readKey,
  report,
  reportArm,
  reportKey
} from "./step-check.ts"
import { isRefused, type Key, Scope } from "./scope.ts"
import { refinement, unionOf } from "./union.ts"

/**
 * Tells an arm's scope what it knows of the key. The name is undefined for `otherwise`. Gives "dead" for an arm that
 * only another candidate of the flow can take.
 */
type Narrow = (arm: Scope, name: string | undefined) => "dead" | void

/** What a branch is on: a key, fields of it, and whether `on` ends in `?`. */
interface Subject {
  readonly name: string
  readonly fields: ReadonlyArray<string>
  readonly optional: boolean
}

const namesOf = (step: BranchStep): ReadonlySet<string> => new Set(step.arms.map(({ name }) => name))

/** The arms that values still need. `present` stands for those that cannot be listed. */
const uncovered = (cases: Cases, arms: ReadonlySet<string>, optional: boolean): ReadonlyArray<string> => {
  const literals = cases.literals.filter((name) => !arms.has(name) || (optional && name === "absent"))
  if (!optional) return [...literals, ...(cases.lacks && !arms.has("undefined") ? ["undefined"] : [])]
  const byPresence = cases.open || [...arms].every((name) => name === "absent")
  return [
    ...(arms.has("present") ? [] : byPresence ? ["present"] : literals),
    ...(arms.has("absent") ? [] : ["absent"])
  ]
}

/** `now` is what can come here, and `widest` what the key's type allows. */
const checkArms = (
  step: BranchStep,
  { optional, ...on }: Subject,
  now: Cases,
  widest: Cases,
  check: StepCheck
): void => {
  const arms = namesOf(step)
  const isOwn = (name: string): boolean =>
    optional ? name === "present" || name === "absent" : name === "undefined" && widest.mayLack
  for (const name of arms) if (!isOwn(name) && !widest.allows(name)) reportArm(check, "impossibleArm", name)
  if (step.otherwise !== undefined) {
    const listed = widest.closed || (optional && arms.has("present"))
    if (listed && uncovered(widest, arms, optional).length === 0) reportArm(check, "impossibleArm", "otherwise")
  } else if (now.open && !optional) reportKey(check, "openBranch", [on.name, ...on.fields].join("."))
  else {
    const needed = uncovered(now, arms, optional).filter((name) => name !== "absent" || now.mayLack)
    for (const name of needed) reportArm(check, "missingArm", name)
  }
}

/** Tells whether the arms can be given their types. */
const checkCases = (step: BranchStep, subject: Subject, key: Key, check: StepCheck): boolean => {
  const { name, fields, optional } = subject
  const [now, widest] = [key.type, key.allowed].map((type) => {
    const selected = selectedAt(key.certain ? type : new AST.Union([type, AST.undefined]), fields)
    return selected && casesOf(selected)
  })
  const [on, arms] = [[name, ...fields].join("."), namesOf(step)]
  // Arms that are named for presence show that the `?` was forgotten.
  const isUnmarked = (cases: Cases): boolean =>
    ["present", "absent"].some((arm) => arms.has(arm) && !cases.literals.includes(arm)) ||
    (!arms.has("undefined") && step.otherwise === undefined)
  if (now === undefined) reportKey(check, "missingKey", on)
  else if (!optional && !(widest ?? now).named) reportKey(check, "unbranchableKey", on)
  else if (!optional && !key.certain && isUnmarked(widest ?? now)) reportKey(check, "absentKey", name)
  else if (optional && !(widest ?? now).mayLack && !check.candidate) reportArm(check, "impossibleArm", "absent")
  else {
    checkArms(step, subject, now, widest ?? { ...now, closed: false, mayLack: true, allows: () => true }, check)
    return true
  }
  return false
}

const onKey = (step: BranchStep, subject: Subject, scope: Scope, check: StepCheck): Narrow => {
  const { name, fields, optional } = subject
  const arms = namesOf(step)
  const isMissing = scope.get(name) === undefined
  const key = readKey(check, scope, name, optional || !isMissing)
  if (key === undefined) return () => {}
  if (isMissing) {
    return (arm, label) => {
      if (takesAbsence({ name: label, arms, optional })) return undefined
      arm.assume(name, scope.refusedKey())
      return "dead"
    }
  }
  if (!checkCases(step, subject, key, check))
    return (arm) => arm.assume(name, { ...key, allowed: AST.any, type: AST.any, certain: true, fillable: true })
  return (arm, label) => {
    const selection = { name: label, arms, optional }
    const [left, leftNow] = [narrowed(key.allowed, fields, selection), narrowed(key.type, fields, selection)]
    const isAbsent = takesAbsence(selection) && (left.length === 0 || fits(new AST.Union(left), AST.undefined))
    // An arm that cannot occur sees anything, so that it is one problem.
    const allowed = left.length > 0 ? refinement(new AST.Union(left), key.allowed) : isAbsent ? key.allowed : AST.any
    arm.assume(name, {
      ...key,
      allowed,
      type: key.type === key.allowed || leftNow.length === 0 ? allowed : new AST.Union(leftNow),
      narrowedIn: key.narrowedIn ?? (allowed !== key.allowed && !fits(key.allowed, allowed) ? scope.loops : undefined),
      certain: key.certain || !takesAbsence(selection),
      fillable: key.fillable || (isAbsent && fields.length === 0 && (!key.certain || check.candidate))
    })
    if (fields.length === 0) arm.learnWinner(name, casesOf(arm.get(name)!.type).literals)
    return undefined
  }
}

const checkSelector = (step: BranchStep, scope: Scope, check: StepCheck): Narrow => {
  const { selector } = step
  if (selector.kind === "choose") {
    for (const { key, optional } of selector.reads) readKey(check, scope, key, optional)
    return () => {}
  }
  const { fields, optional = false } = selector.kind === "value" ? selector : { fields: [], optional: true }
  return onKey(step, { name: selector.key, fields, optional }, scope, check)
}

/** A written key after the branch, from what it is at the end of each arm that goes on. */
const joined = (before: Key | undefined, ends: ReadonlyArray<Key | undefined>, scope: Scope): Key => {
  const keys = ends.filter((key) => key !== undefined)
  const declared = (keys.find(isRefused) ?? before)?.declared ?? unionOf(keys.map((key) => key.declared))
  return {
    schema: unionOf(keys.map((key) => key.schema)),
    declared,
    allowed: declared,
    type: keys.some(isRefused) ? declared : refinement(unionOf(keys.map(({ type }) => type)), declared),
    narrowedIn: undefined,
    certain: ends.every((key) => key?.certain),
    fillable: false,
    maps: before?.maps ?? scope.maps,
    freshFor: Math.min(...ends.map((key) => key?.freshFor ?? 0))
  }
}

const join = (arms: ReadonlyArray<Scope>, scope: Scope): void => {
  const written = new Set(arms.flatMap((arm) => [...arm.written]))
  for (const name of new Set(arms.flatMap((arm) => [...arm.learnt]))) {
    const [before, ends] = [scope.get(name), arms.map((arm) => arm.get(name))]
    if (written.has(name)) scope.write(name, joined(before, ends, scope))
    else if (before === undefined) scope.assume(name, scope.refusedKey())
    else {
      // Where the other arms have left, what these found of a key still holds.
      const type = refinement(unionOf(ends.map((key) => key!.type)), before.type)
      scope.assume(name, { ...before, type, certain: ends.every((key) => key!.certain) })
    }
  }
}

export const checkBranch = (step: BranchStep, scope: Scope, check: StepCheck, checkBlock: CheckBlock): void => {
  const narrow = checkSelector(step, scope, check)
  const arms = [...step.arms, ...(step.otherwise === undefined ? [] : [{ name: undefined, steps: step.otherwise }])]
  const goingOn = arms.flatMap(({ name, steps }) => {
    const arm = new Scope(scope)
    const isDead = narrow(arm, name) === "dead"
    return checkBlock(steps, arm, inArm(check, name ?? "otherwise"), true) ? [] : [{ arm, isDead }]
  })
  const live = goingOn.filter(({ isDead }) => !isDead)
  join(
    (live.length > 0 ? live : goingOn).map(({ arm }) => arm),
    scope
  )
}

/** One arm wins, so its keys join as those of a branch do. */
export const checkRace = (step: RaceStep, scope: Scope, check: StepCheck, checkBlock: CheckBlock): void => {
  if (step.arms.length === 0) report(check, "emptyRace")
  const arms = step.arms.map(({ name, steps }) => {
    const own = new Scope(scope)
    checkId(inArm(check, name), name)
    checkBlock(steps, own, { ...inArm(check, name), isolated: true })
    return { name, own }
  })
  join(
    arms.map(({ own }) => own),
    scope
  )
  const { into } = step
  if (into === undefined) return
  if (!checkNewKey(check, scope, into)) return scope.write(into, scope.refusedKey())
  scope.write(into, scope.newKey(new AST.Union(arms.map(({ name }) => new AST.Literal(name))), true))
  scope.wins = [
    ...scope.wins,
    ...arms.flatMap(({ name: arm, own }) =>
      [...own.written].filter((key) => own.get(key)?.certain).map((key) => ({ into, arm, key }))
    )
  ]
}
