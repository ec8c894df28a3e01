import * as AST from "effect/SchemaAST"
import { codecOf } from "../../values/index.ts"
import { ErrorInfo } from "../error-info.ts"
import type { Block, NodeStep, Read, Work, Write } from "../graph.ts"
import { keysWrittenBy, nodesIn } from "../traverse.ts"
import { fits } from "./fits.ts"
import { droppedPath } from "./hints.ts"
import {
  checkKeyName,
  checkPresence,
  type StepCheck,
  rely,
  report,
  reportDropped,
  reportKey,
  reportMisfit,
  reportUnskipped
} from "./step-check.ts"
import { isRefused, type Key, type Scope } from "./scope.ts"
import { refinement, unionOf } from "./union.ts"

/** A read with a default gets that where its key is absent. */
const mayLack = ({ schema, optional }: Read): boolean =>
  optional || (schema !== undefined && codecOf(schema).hasDefault)

/** A read by name, or one that was renamed to a key, is meant to find that key even if it may be absent. */
const needsWriter = (read: Read): boolean => !mayLack(read) || read.schema === undefined || read.key !== read.name

const takes = (read: Read, type: AST.AST): boolean =>
  read.schema === undefined ||
  fits(type, mayLack(read) ? new AST.Union([read.schema.ast, AST.undefined]) : read.schema.ast)

/** In a loop, an inline node sees a key that it rewrites as declared, since a later round may give it any value. */
const widens = (step: NodeStep, read: Read, scope: Scope): boolean =>
  read.schema === undefined &&
  (scope.get(read.key)?.narrowedIn ?? Infinity) < scope.loops &&
  step.writes.some(({ key }) => key === read.key)

const checkRead = (step: NodeStep, read: Read, scope: Scope, check: StepCheck): void => {
  const key = scope.get(read.key)
  if (key === undefined && !needsWriter(read)) return
  if (key !== undefined && !takes(read, key.type))
    return reportMisfit(check, "mistypedKey", read.key, key.type, read.schema!.ast)
  checkPresence(check, scope, read.key, mayLack(read))
  if (key?.narrowedIn === undefined || widens(step, read, scope)) return
  if (read.schema === undefined || !takes(read, key.declared)) rely(check, scope, read.key)
}

const maySkip = ({ policy }: NodeStep): boolean => policy.skipIf !== undefined || policy.onFailure === "skip"

/** Tells whether the key may be written again. */
const checkRewrite = (
  step: NodeStep,
  { key, ...write }: Write,
  before: Key,
  scope: Scope,
  check: StepCheck
): boolean => {
  const type = write.narrowed ?? write.schema.ast
  const isRead = step.reads.some((read) => read.key === key)
  const dropped = isRead ? droppedPath(before.declared, type) : undefined
  if (before.maps < scope.maps) reportKey(check, "outerKeyRewritten", key)
  else if (!before.fillable && !isRead) reportKey(check, "overwrittenKey", key)
  else if (!fits(type, before.declared)) reportMisfit(check, "retypedKey", key, type, before.declared)
  else if (write.optional && before.certain) reportKey(check, "retypedKey", key)
  else if (dropped !== undefined) reportDropped(check, key, dropped)
  else return true
  return false
}

const afterWrite = (step: NodeStep, write: Write, scope: Scope, check: StepCheck): Key => {
  const before = scope.get(write.key)
  const { ast } = write.schema
  const { narrowed = ast } = write
  const skips = maySkip(step)
  if (before === undefined) return scope.newKey(ast, !write.optional && !skips, narrowed)

  const presence = {
    certain: before.certain || (!write.optional && !skips),
    freshFor: skips || write.optional ? before.freshFor : scope.loops
  }
  if (isRefused(before) || !checkRewrite(step, write, before, scope, check))
    return { ...scope.refusedKey(), ...presence }
  const { declared } = before
  const schema = unionOf(skips ? [before.schema, ast] : [ast, declared])
  const type = skips || write.optional ? declared : refinement(narrowed, declared)
  return { ...before, ...presence, schema, allowed: declared, type, narrowedIn: undefined, fillable: false }
}

const afterErrorInto = (name: string, scope: Scope, check: StepCheck): Key => {
  const before = scope.get(name)
  if (before === undefined) return scope.newKey(ErrorInfo.ast, false)
  reportKey(check, before.maps < scope.maps ? "outerKeyRewritten" : "overwrittenKey", name)
  return { ...scope.refusedKey(), certain: before.certain, freshFor: before.freshFor }
}

/** `typeOf` gives the type of a read that has no schema of its own. */
const checkFallback = (step: NodeStep, other: NodeStep, typeOf: (read: Read) => AST.AST, check: StepCheck): void => {
  for (const read of other.reads) {
    const own = step.reads.find(({ name }) => name === read.key)
    const given = own === undefined ? !needsWriter(read) : takes(read, typeOf(own)) && (mayLack(read) || !own.optional)
    if (!given) reportKey(check, "fallbackReads", read.key)
  }
  for (const own of step.writes) {
    const write = other.writes.find(({ key }) => key === own.name)
    const present = own.optional || (write?.optional === false && !maySkip(other))
    const typed = write === undefined || fits(write.narrowed ?? write.schema.ast, own.narrowed ?? own.schema.ast)
    if (!present || !typed) reportKey(check, "fallbackWrites", own.name)
  }
  for (const key of keysWrittenBy(other)) {
    if (!step.writes.some(({ name }) => name === key)) reportKey(check, "fallbackWrites", key)
  }
  checkAlone(other, typeOf, { ...check, who: `Node "${other.id}"` })
}

const stepsInside = (work: Work): Block =>
  work.kind === "flow" ? work.flow.steps : work.kind === "program" ? work.parts.map(({ step }) => step) : []

const compensates = ({ policy, work }: NodeStep): boolean =>
  policy.compensate !== undefined || nodesIn(stepsInside(work)).some((inner) => inner.policy.compensate !== undefined)

const asks = ({ work, policy }: NodeStep): boolean =>
  work.kind === "approval" || work.kind === "signal" || Boolean(policy.confirm)

const checkInside = ({ work, policy }: NodeStep, check: StepCheck): void => {
  if (work.kind !== "flow" && work.kind !== "program") return
  if (policy.cache !== undefined && nodesIn(stepsInside(work)).some(asks)) {
    report(check, "cachedQuestion")
  }
  if (policy.onCrash === "escalate") report(check, work.kind === "flow" ? "crashOfSubflow" : "crashOfProgram")
}

/** The rules that a node keeps wherever it stands. */
const checkAlone = (step: NodeStep, typeOf: (read: Read) => AST.AST, check: StepCheck): void => {
  const { policy, reads, writes } = step
  const written = keysWrittenBy(step)
  const declared = [...reads.filter(({ schema }) => schema !== undefined), ...writes]
  for (const name of new Set([...declared.flatMap((each) => [each.name, each.key]), ...written])) {
    checkKeyName(check, name)
  }
  const seen = new Set<string>()
  const twice = new Set(written.filter((key) => seen.size === seen.add(key).size))
  for (const key of twice) reportKey(check, "keyWrittenTwice", key)
  if (policy.errorInto !== undefined && policy.onFailure !== "skip") reportUnskipped(check, "errorInto")
  if (policy.cache !== undefined && compensates(step)) report(check, "cachedCompensation")
  checkInside(step, check)
  if (typeof policy.fallback?.use === "object") checkFallback(step, policy.fallback.use, typeOf, check)
}

export const checkNode = (step: NodeStep, scope: Scope, check: StepCheck): void => {
  const typeOf = (read: Read): AST.AST =>
    read.schema?.ast ?? scope.get(read.key)?.[widens(step, read, scope) ? "declared" : "type"] ?? AST.any
  checkAlone(step, typeOf, check)
  for (const read of step.reads) checkRead(step, read, scope, check)

  const after = new Map<string, Key>()
  const add = (name: string, key: Key): void => {
    const first = after.get(name)
    after.set(name, first ? { ...scope.refusedKey(), certain: first.certain, freshFor: first.freshFor } : key)
  }
  for (const write of step.writes) add(write.key, afterWrite(step, write, scope, check))
  const { errorInto } = step.policy
  if (errorInto !== undefined) add(errorInto, afterErrorInto(errorInto, scope, check))
  for (const [name, key] of after) scope.write(name, key)
}
