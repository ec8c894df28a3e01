import * as AST from "effect/SchemaAST"
import { asStruct, isGuarded, isOpaque, membersOf, prototypeOf, withField } from "./members.ts"

/** The type at a path of fields; undefined if some alternative has no such field. */
export const typeAt = (ast: AST.AST, [field, ...deeper]: ReadonlyArray<string>): AST.AST | undefined => {
  if (field === undefined) return ast
  const types = membersOf(ast).map((member) => {
    const type = fieldType(member, field)
    return type && typeAt(type, deeper)
  })
  return types.every((type) => type !== undefined) ? new AST.Union(types) : undefined
}

const fieldType = (member: AST.AST, field: string): AST.AST | undefined => {
  if (isGuarded(member)) return AST.any
  const struct = asStruct(member)
  const own = struct?.propertySignatures.find(({ name }) => String(name) === field)?.type
  if (own !== undefined) return AST.isOptional(own) ? new AST.Union([own, AST.undefined]) : own
  if (AST.isObjects(member)) return member.indexSignatures[0]?.type
  if (AST.isArrays(member)) {
    if (field !== "length") return member.elements[Number(field)]
    return member.rest.length === 0 ? AST.any : AST.number
  }
  if (!AST.isDeclaration(member)) return AST.isAny(member) ? member : undefined
  const prototype = prototypeOf(member)
  return prototype === undefined || field in prototype ? AST.any : undefined
}

/** The name of the arm that a type with one value picks. */
const nameOf = (member: AST.AST): string | undefined => {
  if (AST.isNull(member)) return "null"
  return AST.isLiteral(member) && typeof member.literal !== "bigint" ? String(member.literal) : undefined
}

const isFinite = (ast: AST.AST): boolean =>
  membersOf(ast).every((part) => AST.isLiteral(part) || (AST.isTemplateLiteral(part) && part.parts.every(isFinite)))

/** The compiler may see literals here that the tree does not list. */
const isUntold = (member: AST.AST): boolean =>
  isGuarded(member) || isOpaque(member) || (AST.isTemplateLiteral(member) && isFinite(member))

const isOpen = (member: AST.AST): boolean =>
  !isUntold(member) && (AST.isString(member) || AST.isNumber(member) || AST.isTemplateLiteral(member))

const canBe = (member: AST.AST, name: string): boolean =>
  isUntold(member) ||
  nameOf(member) === name ||
  (isOpen(member) && (!AST.isNumber(member) || (name !== "" && !Number.isNaN(Number(name)))))

/** The values that a branch may meet. */
export interface Cases {
  readonly literals: ReadonlyArray<string>
  /** Any string or number may come. */
  readonly open: boolean
  /** Nothing but `literals` can come. */
  readonly closed: boolean
  readonly allows: (name: string) => boolean
}

/** Undefined if the type is not one that a branch can be on. */
export const casesOf = (ast: AST.AST): Cases | undefined => {
  const members = membersOf(ast)
  const others = members.filter((member) => nameOf(member) === undefined)
  if (!others.every((member) => isOpen(member) || isUntold(member))) return undefined
  return {
    literals: [...new Set(members.flatMap((member) => nameOf(member) ?? []))],
    open: others.some(isOpen),
    closed: others.length === 0,
    allows: (name) => members.some((member) => canBe(member, name))
  }
}

/** Keeps the part of one alternative that leads to an arm. */
export type Pick = (member: AST.AST) => ReadonlyArray<AST.AST>

export const pickArm =
  (name: string): Pick =>
  (member) => {
    if (!canBe(member, name)) return []
    return isOpen(member) ? [new AST.Literal(AST.isNumber(member) ? Number(name) : name)] : [member]
  }

export const pickOtherwise =
  (names: ReadonlySet<string>): Pick =>
  (member) => {
    const name = nameOf(member)
    return name !== undefined && names.has(name) ? [] : [member]
  }

const narrowedMembers = (ast: AST.AST, [field, ...deeper]: ReadonlyArray<string>, pick: Pick): ReadonlyArray<AST.AST> =>
  membersOf(ast).flatMap((member) => {
    if (field === undefined) return pick(member)
    const left = narrowedMembers(fieldType(member, field) ?? AST.any, deeper, pick)
    if (left.length === 0) return []
    return [AST.isObjects(member) && !isGuarded(member) ? withField(member, field, new AST.Union(left)) : member]
  })

/** A key's type as an arm sees it. An arm that cannot occur sees anything, so that it is one problem. */
export const narrowed = (ast: AST.AST, fields: ReadonlyArray<string>, pick: Pick): AST.AST => {
  const members = narrowedMembers(ast, fields, pick)
  return members.length === 0 ? AST.any : new AST.Union(members)
}
