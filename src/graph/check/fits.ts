import * as AST from "effect/SchemaAST"
import {
  asStruct,
  builtInName,
  isGuarded,
  isOpaque,
  membersOf,
  primitiveOf,
  prototypeOf,
  withField
} from "./members.ts"

/** The pairs being compared further up. A recursive type fits where it comes back to one of them. */
type Trail = ReadonlyArray<readonly [AST.AST, AST.AST]>

// A function that makes a fresh schema for each level never comes back to a pair.
const deepestSuspension = 4

/**
 * Whether a value of one schema's type may be given where the other's is wanted. It is false only where `tsc`
 * refuses too, or no value could pass: what the trees do not show (brands, guards, custom declarations) is taken to fit.
 */
export const fits = (source: AST.AST, target: AST.AST, trail: Trail = []): boolean => {
  if (source === target) return true
  if (trail.some(([from, to]) => from === source && to === target)) return true
  if (trail.filter((pair) => pair.some(suspends)).length > deepestSuspension) return true
  const further: Trail = [...trail, [source, target]]
  const wanted = membersOf(target).flatMap(unguarded)
  return membersOf(source).every((member) => fitsAny(member, wanted, further))
}

const suspends = (ast: AST.AST): boolean => AST.isSuspend(ast) || (AST.isUnion(ast) && ast.types.some(suspends))

const unguarded = (ast: AST.AST): ReadonlyArray<AST.AST> => {
  if (AST.isUnion(ast)) return ast.types.flatMap((type) => membersOf(type)).flatMap(unguarded)
  return AST.isSuspend(ast) || AST.isEnum(ast) || AST.isBoolean(ast) ? [AST.any] : [ast]
}

const fitsAny = (source: AST.AST, targets: ReadonlyArray<AST.AST>, trail: Trail): boolean => {
  if (isGuarded(source)) return unguarded(source).some((whole) => targets.some((target) => mayOverlap(whole, target)))
  if (targets.some((target) => fitsOne(source, target, trail))) return true
  return targets.length > 1 && (splitOnTag(source, targets)?.every((part) => fitsAny(part, targets, trail)) ?? false)
}

/** `{ kind: "a" | "b" }` fits `{ kind: "a" } | { kind: "b" }`, though it fits neither alone. */
const splitOnTag = (source: AST.AST, targets: ReadonlyArray<AST.AST>): ReadonlyArray<AST.AST> | undefined => {
  const struct = asStruct(source)
  if (struct === undefined) return undefined
  const isTag = (name: PropertyKey): boolean => {
    const types = targets.flatMap((target) => fieldsOf(target).filter((field) => field.name === name))
    return new Set(types.map(({ type }) => type)).size > 1 && types.some(({ type }) => membersOf(type).some(isUnit))
  }
  const tag = struct.propertySignatures.find(({ name, type }) => membersOf(type).length > 1 && isTag(name))
  return tag && membersOf(tag.type).map((member) => withField(struct, tag.name, member))
}

const isUnit = (ast: AST.AST): boolean => AST.isLiteral(ast) || AST.isNull(ast) || AST.isUndefined(ast)

const fieldsOf = (ast: AST.AST): ReadonlyArray<AST.PropertySignature> => asStruct(ast)?.propertySignatures ?? []

const mayOverlap = (a: AST.AST, b: AST.AST): boolean =>
  [a, b].some((ast) => AST.isUnknown(ast) || isOpaque(ast)) || primitiveOf(a) === primitiveOf(b) || fitsOne(a, b, [])

const fitsOne = (source: AST.AST, target: AST.AST, trail: Trail): boolean => {
  if (source === target || AST.isUnknown(target) || isOpaque(target) || isOpaque(source)) return true
  const struct = asStruct(target)
  if (struct !== undefined) return fitsStruct(source, struct, trail)
  switch (target._tag) {
    case "Literal":
      // A template of literals is a union of literals.
      return AST.isLiteral(source)
        ? source.literal === target.literal
        : AST.isTemplateLiteral(source) && typeof target.literal === "string"
    case "ObjectKeyword":
      return !AST.isUnknown(source) && primitiveOf(source) === undefined
    case "Arrays":
      return AST.isArrays(source) && fitsArray(source, target, trail)
    case "Declaration":
      return (
        AST.isDeclaration(source) &&
        builtInName(source) === builtInName(target) &&
        source.typeParameters.every((type, index) => fits(type, target.typeParameters[index] ?? AST.any, trail))
      )
    default:
      return primitiveOf(source) === primitiveOf(target)
  }
}

const fitsArray = (source: AST.Arrays, target: AST.Arrays, trail: Trail): boolean => {
  const least = ({ elements, rest }: AST.Arrays): number =>
    elements.filter((element) => !AST.isOptional(element)).length + Math.max(0, rest.length - 1)
  const tail = new AST.Union(target.rest)
  return (
    least(source) >= least(target) &&
    source.elements.every((element, index) => fits(element, target.elements[index] ?? tail, trail)) &&
    source.rest.every((element) => fits(element, tail, trail))
  )
}

const fitsStruct = (source: AST.AST, target: AST.Objects, trail: Trail): boolean => {
  const struct = asStruct(source)
  if (struct === undefined) {
    // A string or an array fits `{ length: number }`.
    const sample = prototypeOf(source)
    if (sample === undefined) return AST.isDeclaration(source)
    const { propertySignatures: fields, indexSignatures: indices } = target
    if (indices.length > 0) return primitiveOf(source) === undefined || indices.every(isNumeric)
    const has = ({ name }: AST.PropertySignature): boolean => name in sample || /^\d+$/.test(String(name))
    const related = fields.some(has) || AST.isObjectKeyword(source)
    return fields.length === 0 || (related && fields.every((each) => has(each) || AST.isOptional(each.type)))
  }
  const own = new Map(struct.propertySignatures.map(({ name, type }) => [name, type]))
  const fieldFits = ({ name, type }: AST.PropertySignature): boolean => {
    const given = own.get(name)
    if (given === undefined) return AST.isOptional(type) || struct !== source || name in Object.prototype
    if (!AST.isOptional(type)) return !AST.isOptional(given) && fits(given, type, trail)
    // Without `exactOptionalPropertyTypes`, an optional field takes `undefined`.
    return fits(given, new AST.Union([type, AST.undefined]), trail)
  }
  const indexFits = ({ parameter, type }: AST.IndexSignature): boolean =>
    !AST.isString(parameter) ||
    parameter.checks !== undefined ||
    (struct.indexSignatures.every((index) => fits(index.type, type, trail)) &&
      struct.propertySignatures.every((field) => typeof field.name === "symbol" || fieldFitsIndex(field, type, trail)))
  return target.propertySignatures.every(fieldFits) && target.indexSignatures.every(indexFits)
}

const isNumeric = ({ parameter }: AST.IndexSignature): boolean => AST.isNumber(parameter)

const fieldFitsIndex = ({ type }: AST.PropertySignature, values: AST.AST, trail: Trail): boolean =>
  fits(type, AST.isOptional(type) ? new AST.Union([values, AST.undefined]) : values, trail)
