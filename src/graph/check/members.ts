import * as AST from "effect/SchemaAST"

const guards = (checks: ReadonlyArray<AST.Check<never>> | undefined): boolean =>
  checks?.some((check) => (check._tag === "Filter" ? check.aborted : guards(check.checks))) ?? false

/** `Schema.refine` narrows a type by a guard, so the type may be any part of what the tree shows. */
export const isGuarded = (ast: AST.AST): boolean => guards(ast.checks)

const booleans = [new AST.Literal(true), new AST.Literal(false)]

/** A type's alternatives: no union, suspension, enum or `boolean` is left. A guarded type stays whole. */
export const membersOf = (ast: AST.AST, seen: Set<AST.AST> = new Set()): ReadonlyArray<AST.AST> => {
  if (isGuarded(ast)) return [ast]
  switch (ast._tag) {
    case "Suspend":
      return seen.has(ast) ? [] : membersOf(ast.thunk(), seen.add(ast))
    case "Union":
      return ast.types.flatMap((type) => membersOf(type, seen))
    case "Enum":
      return ast.enums.map(([, value]) => new AST.Literal(value))
    case "Boolean":
      return booleans
    case "Never":
      return []
    default:
      return [ast]
  }
}

/** The fields of a `Schema.Class`. Its instances may have getters and methods besides. */
const classFields = (ast: AST.AST): AST.Objects | undefined => {
  if (!AST.isDeclaration(ast) || ast.annotations?.["~constructor"] === undefined) return undefined
  const [fields] = ast.typeParameters
  return fields !== undefined && AST.isObjects(fields) ? fields : undefined
}

/** The fields of a struct or a class. */
export const asStruct = (ast: AST.AST): AST.Objects | undefined => (AST.isObjects(ast) ? ast : classFields(ast))

// No other type passes for one of these. Any other declaration, such as `Schema.Json`, may stand for anything.
const distinct =
  /^effect\/schema\/(Date|DateTimeUtc|DateTimeZoned|Duration|BigDecimal|URL|RegExp|Uint8Array|Option|Result|Redacted|ReadonlyMap|ReadonlySet|HashMap|HashSet|Chunk)$/

/** The name of a built-in declaration that is plainly unlike every other type. */
export const builtInName = (ast: AST.AST): string | undefined =>
  distinct.exec(String(Reflect.get(Object(ast.annotations?.["representation"]), "id")))?.[1]

/** Whether the tree leaves the type untold, so that only a value can show what it fits. */
export const isOpaque = (ast: AST.AST): boolean =>
  AST.isAny(ast) || (AST.isDeclaration(ast) && builtInName(ast) === undefined && classFields(ast) === undefined)

const primitives: Partial<Record<AST.AST["_tag"], string>> = {
  String: "string",
  TemplateLiteral: "string",
  Number: "number",
  BigInt: "bigint",
  Symbol: "symbol",
  UniqueSymbol: "symbol",
  Null: "null",
  Undefined: "undefined",
  Void: "undefined"
}

export const primitiveOf = (ast: AST.AST): string | undefined =>
  AST.isLiteral(ast) ? typeof ast.literal : primitives[ast._tag]

const prototypes: Readonly<Record<string, object>> = {
  string: String.prototype,
  number: Number.prototype,
  boolean: Boolean.prototype,
  bigint: BigInt.prototype,
  symbol: Symbol.prototype,
  Arrays: Array.prototype,
  ObjectKeyword: Object.prototype,
  Date: Date.prototype,
  URL: URL.prototype,
  ReadonlyMap: Map.prototype,
  ReadonlySet: Set.prototype
}

/** For a type of JavaScript's own, an object that has all of its properties. */
export const prototypeOf = (ast: AST.AST): object | undefined =>
  prototypes[primitiveOf(ast) ?? builtInName(ast) ?? ast._tag]

/** A struct with one field's type changed, for comparing types only. */
export const withField = (struct: AST.Objects, name: PropertyKey, type: AST.AST): AST.Objects =>
  new AST.Objects(
    struct.propertySignatures.map((field) => (field.name === name ? new AST.PropertySignature(name, type) : field)),
    struct.indexSignatures
  )
