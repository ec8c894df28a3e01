import * as AST from "effect/SchemaAST"
import type { Problem, Rule } from "../broken-contract.ts"
import type { Block, Step } from "../graph.ts"
import { isId } from "../id.ts"
import * as sentences from "../sentences.ts"
import { misfitPath, nearName } from "./hints.ts"
import type { Key, Scope } from "./scope.ts"

/** The step being checked, and what the whole check shares. */
export interface StepCheck {
  /** Such as `Node "count"`. */
  readonly who: string
  readonly path: ReadonlyArray<string>
  readonly at?: "output" | "exit"
  /** Inside an arm of a parallel or race, or a map body, at any depth. */
  readonly isolated: boolean
  /**
   * The flow may be one of several that a flag picks among, which the compiler has checked together. A key that only
   * some of them write may be absent, though in this one it is missing or certain.
   */
  readonly candidate: boolean
  readonly problems: Array<Problem>
  /** The reads that took a key as narrowed by a branch outside their loop. */
  readonly narrowedReads: Array<{
    readonly check: Pick<StepCheck, "who" | "path">
    readonly name: string
    readonly narrowedIn: number
  }>
  /** Told of each `arm.end()`, with the keys as they are there. */
  readonly onEnd: (check: StepCheck, scope: Scope) => void
  readonly observe?: Observer | undefined
}

/** Told of the keys just before each step, and with no step wherever the flow can finish. */
export type Observer = (step: Step | undefined, scope: Scope) => void

/** Checks an arm or a body. `check` is its container's; only a branch's blocks may leave. Tells if it leaves. */
export type CheckBlock = (block: Block, scope: Scope, check: StepCheck, mayLeave?: boolean) => boolean

const say = { ...sentences }

type Worded = Extract<Rule, keyof typeof say>

/** The rules whose sentences take exactly these words. */
type RuleOf<Words> = { [Name in Worded]: Parameters<(typeof say)[Name]> extends Words ? Name : never }[Worded]

export type KeyRule = RuleOf<[who: string, key: string]>

const add = ({ problems, path, who, at }: StepCheck, problem: Omit<Problem, "path">): void => {
  problems.push({ ...problem, path, who, ...(at === undefined ? {} : { at }) })
}

export const report = (check: StepCheck, rule: RuleOf<[who: string]>): void =>
  add(check, { rule, sentence: say[rule](check.who) })

export const reportKey = (check: StepCheck, rule: KeyRule, key: string): void =>
  add(check, { rule, sentence: say[rule](check.who, key), key })

export const reportArm = (check: StepCheck, rule: "missingArm" | "impossibleArm", arm: string): void =>
  add(check, { rule, sentence: say[rule](check.who, arm), arm })

export const reportId = (check: StepCheck, rule: "badId" | "duplicateId", id: string): void =>
  add(check, { rule, sentence: say[rule](id) })

export const reportUnskipped = (check: StepCheck, option: string): void =>
  add(check, { rule: "needsSkip", sentence: say.needsSkip(check.who, option), option: [option] })

export const inArm = (check: StepCheck, name: string): StepCheck => ({ ...check, path: [...check.path, name] })

export const checkId = (check: StepCheck, id: string): void => {
  if (!isId(id)) reportId(check, "badId", id)
}

export const checkKeyName = (check: StepCheck, name: string): void => {
  if (name === "" || name === "__proto__" || /[?.]/.test(name)) reportKey(check, "badKey", name)
}

/** Notes that a read is right only while the key stays narrowed, for the loops around it to check. */
export const rely = (check: StepCheck, scope: Scope, name: string): void => {
  const narrowedIn = scope.get(name)?.narrowedIn
  if (narrowedIn !== undefined && narrowedIn < scope.loops)
    check.narrowedReads.push({ check: { who: check.who, path: check.path }, name, narrowedIn })
}

export const reportMisfit = (
  check: StepCheck,
  rule: "mistypedKey" | "retypedKey",
  key: string,
  source: AST.AST,
  target: AST.AST
): void => {
  const [sentence, path] = [say[rule](check.who, key), misfitPath(source, target)]
  add(check, { rule, sentence: path === "" ? sentence : say.withField(sentence, key + path), key })
}

export const reportDropped = (check: StepCheck, key: string, path: string): void =>
  add(check, { rule: "droppedField", sentence: say.droppedField(check.who, key + path), key })

const withoutDigits = (name: string): string => name.replace(/\d/g, "")

/** Whether a key that is not among these may be one that another candidate writes, and no slip for one of them. */
export const mayBeElsewhere = (check: StepCheck, key: string, known: Iterable<string>): boolean =>
  check.candidate && withoutDigits(nearName(key, known) ?? key) === withoutDigits(key)

const checkMissing = (check: StepCheck, scope: Scope, key: string, optional: boolean): Key | undefined => {
  const known = [...scope.snapshot().keys()]
  if (optional && mayBeElsewhere(check, key, known)) return scope.newKey(AST.never, false)
  const [sentence, near] = [say.missingKey(check.who, key), nearName(key, known)]
  add(check, { rule: "missingKey", sentence: near === undefined ? sentence : say.withSpelling(sentence, near), key })
  return undefined
}

export const checkPresence = (check: StepCheck, scope: Scope, name: string, optional: boolean): Key | undefined => {
  const key = scope.get(name)
  if (key === undefined) return checkMissing(check, scope, name, optional)
  if (key.unfinished) reportKey(check, "unfinishedKey", name)
  else if (!key.certain && !optional) reportKey(check, "absentKey", name)
  return key
}

/** A read by name alone. It takes whatever type it is given, and needs a writer even when it is optional. */
export const readKey = (check: StepCheck, scope: Scope, name: string, optional: boolean): Key | undefined => {
  rely(check, scope, name)
  return checkPresence(check, scope, name, optional)
}

/** For a key that a container adds. Tells whether the name is free. */
export const checkNewKey = (check: StepCheck, scope: Scope, name: string): boolean => {
  checkKeyName(check, name)
  const free = scope.get(name) === undefined
  if (!free) reportKey(check, "overwrittenKey", name)
  return free
}
