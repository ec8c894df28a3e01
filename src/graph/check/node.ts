import * as AST from "effect/SchemaAST"
import { ErrorInfo } from "../error-info.ts"
import type { NodeStep, Read, Write } from "../graph.ts"
import * as say from "../sentences.ts"
import { nodesIn } from "../traverse.ts"
import { fits } from "./fits.ts"
import { checkKeyName, type Place, readKey, report, reportKey } from "./place.ts"
import type { Key, Scope } from "./scope.ts"
import { unionOf } from "./union.ts"

const takes = ({ schema, optional }: Read, type: AST.AST): boolean =>
  schema === undefined || fits(type, optional ? new AST.Union([schema.ast, AST.undefined]) : schema.ast)

const checkRead = (read: Read, scope: Scope, place: Place): void => {
  const key = scope.get(read.key)
  if (key === undefined && read.optional && read.schema !== undefined) return
  if (key !== undefined && !takes(read, key.type)) reportKey(place, say.mistypedKey, read.key)
  else readKey(place, scope, read.key, read.optional)
}

const maySkip = ({ policy }: NodeStep): boolean => policy.skipIf !== undefined || policy.onFailure === "skip"

const afterWrite = (step: NodeStep, write: Write, scope: Scope, place: Place): Key => {
  const before = scope.get(write.key)
  const { ast } = write.schema
  const skips = maySkip(step)
  if (before === undefined) return scope.newKey(ast, !write.optional && !skips)

  const refuse = (sentence: (who: string, key: string) => string): Key => {
    reportKey(place, sentence, write.key)
    return { ...scope.refusedKey(), maps: before.maps }
  }
  if (before.maps < scope.maps) return refuse(say.outerKeyRewritten)
  if (!before.fillable && !step.reads.some(({ key }) => key === write.key)) return refuse(say.overwrittenKey)
  const refused = before.declared === AST.any && before.certain
  if (!fits(ast, before.declared) || (write.optional && before.certain && !refused)) return refuse(say.retypedKey)
  return {
    ...before,
    schema: unionOf(skips ? [before.schema, ast] : [ast, before.declared]),
    type: before.declared,
    certain: !write.optional && (before.certain || !skips),
    fillable: false,
    freshFor: skips ? before.freshFor : scope.loops
  }
}

const afterErrorInto = (name: string, scope: Scope, place: Place): Key => {
  const before = scope.get(name)
  if (before === undefined) return scope.newKey(ErrorInfo.ast, false)
  reportKey(place, before.maps < scope.maps ? say.outerKeyRewritten : say.overwrittenKey, name)
  return scope.refusedKey()
}

/** `typeOf` gives the type of a read that has no schema of its own. */
const checkFallback = (step: NodeStep, other: NodeStep, typeOf: (read: Read) => AST.AST, place: Place): void => {
  for (const read of other.reads) {
    const own = step.reads.find(({ name }) => name === read.key)
    const given = own === undefined ? read.optional : takes(read, typeOf(own)) && (read.optional || !own.optional)
    if (!given) reportKey(place, say.fallbackReads, read.key)
  }
  for (const own of step.writes) {
    const write = other.writes.find(({ key }) => key === own.name)
    const present = own.optional || (write?.optional === false && !maySkip(other))
    const typed = write === undefined || fits(write.schema.ast, own.schema.ast)
    if (!present || !typed) reportKey(place, say.fallbackWrites, own.name)
  }
  for (const key of keysWrittenBy(other)) {
    if (!step.writes.some(({ name }) => name === key)) reportKey(place, say.fallbackWrites, key)
  }
  checkAlone(other, typeOf, { ...place, who: `Node "${other.id}"` })
}

export const keysWrittenBy = ({ writes, policy: { errorInto } }: NodeStep): ReadonlyArray<string> => [
  ...writes.map(({ key }) => key),
  ...(errorInto === undefined ? [] : [errorInto])
]

const compensates = ({ policy, work }: NodeStep): boolean =>
  policy.compensate !== undefined ||
  (work.kind === "flow" && nodesIn(work.flow.steps).some((inner) => inner.policy.compensate !== undefined))

/** The rules that a node keeps wherever it stands. */
const checkAlone = (step: NodeStep, typeOf: (read: Read) => AST.AST, place: Place): void => {
  const { policy, reads, writes } = step
  const written = keysWrittenBy(step)
  const declared = [...reads.filter(({ schema }) => schema !== undefined), ...writes]
  for (const name of new Set([...declared.flatMap((each) => [each.name, each.key]), ...written])) {
    checkKeyName(place, name)
  }
  const seen = new Set<string>()
  const twice = new Set(written.filter((key) => seen.size === seen.add(key).size))
  for (const key of twice) reportKey(place, say.keyWrittenTwice, key)
  if (policy.errorInto !== undefined && policy.onFailure !== "skip")
    report(place, say.needsSkip(place.who, "errorInto"))
  if (policy.cache !== undefined && compensates(step)) report(place, say.cachedCompensation(place.who))
  if (typeof policy.fallback?.use === "object") checkFallback(step, policy.fallback.use, typeOf, place)
}

export const checkNode = (step: NodeStep, scope: Scope, place: Place): void => {
  checkAlone(step, (read) => read.schema?.ast ?? scope.get(read.key)?.type ?? AST.any, place)
  for (const read of step.reads) checkRead(read, scope, place)

  const after = new Map<string, Key>()
  const add = (name: string, key: () => Key): unknown => after.set(name, after.has(name) ? scope.refusedKey() : key())
  for (const write of step.writes) add(write.key, () => afterWrite(step, write, scope, place))
  const { errorInto } = step.policy
  if (errorInto !== undefined) add(errorInto, () => afterErrorInto(errorInto, scope, place))
  for (const [name, key] of after) scope.write(name, key)
}
