/** The part of JSON Schema that decides how a form looks. The server judges the rest. */
export interface JsonSchema {
  readonly $ref?: string
  readonly $defs?: Readonly<Record<string, JsonSchema>>
  readonly type?: string
  readonly title?: string
  readonly description?: string
  readonly format?: string
  readonly const?: unknown
  readonly enum?: ReadonlyArray<unknown>
  readonly anyOf?: ReadonlyArray<JsonSchema>
  readonly oneOf?: ReadonlyArray<JsonSchema>
  readonly allOf?: ReadonlyArray<JsonSchema>
  readonly properties?: Readonly<Record<string, JsonSchema>>
  readonly required?: ReadonlyArray<string>
  readonly additionalProperties?: JsonSchema | boolean
  readonly items?: JsonSchema
  readonly prefixItems?: ReadonlyArray<JsonSchema>
  readonly minimum?: number
  readonly maximum?: number
  readonly minLength?: number
}

export interface Member {
  readonly name: string
  readonly control: Control
  readonly optional: boolean
}

type Input =
  | { readonly kind: "text" | "number" | "date" | "dateTime" | "json" }
  | { readonly kind: "fixed"; readonly value: unknown }
  | { readonly kind: "choice"; readonly options: ReadonlyArray<Control> }
  // Functions, because a schema may hold itself.
  | { readonly kind: "group" | "tuple"; readonly members: () => ReadonlyArray<Member> }
  | { readonly kind: "list" | "record"; readonly item: () => Control }

/** What a form shows for one schema. */
export type Control = Input & { readonly schema: JsonSchema; readonly nullable: boolean }

const namedText = { type: "string" }
const isNonFinite = (value: unknown): boolean => value === "NaN" || value === "Infinity" || value === "-Infinity"

const flatten = ({ $ref, allOf = [], ...own }: JsonSchema, root: JsonSchema): JsonSchema => {
  const name = $ref && decodeURIComponent($ref.replace("#/$defs/", "")).replaceAll("~1", "/").replaceAll("~0", "~")
  const parts = name === undefined ? allOf : [root.$defs?.[name] ?? {}, ...allOf]
  return Object.assign({}, ...parts.map((part) => flatten(part, root)), own)
}

/** The schemas of which a value must fit one, with nested unions and enums spread out. */
const variantsOf = (given: JsonSchema, root: JsonSchema): ReadonlyArray<JsonSchema> => {
  const schema = flatten(given, root)
  const values = schema.enum ?? (schema.type === "boolean" && !("const" in schema) ? [true, false] : undefined)
  if (values) return values.map((value) => ({ const: value }))
  if (schema.type === "null") return [{ const: null }]
  return (schema.anyOf ?? schema.oneOf)?.flatMap((variant) => variantsOf(variant, root)) ?? [schema]
}

const inputOf = (schema: JsonSchema, root: JsonSchema): Input => {
  const { type, format, properties, required = [], additionalProperties: rest, prefixItems, items = {} } = schema
  if ("const" in schema) return { kind: "fixed", value: schema.const }
  if (type === "number" || type === "integer") return { kind: "number" }
  if (type === "string") return { kind: format === "date" ? "date" : format === "date-time" ? "dateTime" : "text" }
  if (type === "array" && prefixItems === undefined) return { kind: "list", item: () => controlOf(items, root) }
  if (type === "object" && properties === undefined && rest !== false) {
    const entry = { name: namedText, value: typeof rest === "object" ? rest : {} }
    const pair = { type: "object", properties: entry, required: ["name", "value"] }
    return { kind: "record", item: () => controlOf(pair, root) }
  }
  if (type !== "object" && type !== "array") return { kind: "json" }
  const members = (): ReadonlyArray<Member> =>
    Object.entries(prefixItems ?? properties ?? {}).map(([name, inner]) => ({
      name,
      control: controlOf(inner, root),
      optional: type === "object" && !required.includes(name)
    }))
  return { kind: type === "array" ? "tuple" : "group", members }
}

export const controlOf = (given: JsonSchema, root: JsonSchema = given): Control => {
  const all = variantsOf(given, root)
  // Effect's numbers also take "NaN" and "Infinity", which nobody means to type into a form.
  const hasNumber = all.some(({ type }) => type === "number")
  const variants = all.filter((each) => each.const !== null && !(hasNumber && isNonFinite(each.const)))
  const nullable = all.some((each) => each.const === null)
  const [only = { const: null }] = variants
  if (variants.length > 1) {
    const options = variants.map((variant) => controlOf(variant, root))
    return { kind: "choice", options, schema: flatten(given, root), nullable }
  }
  return { ...inputOf(only, root), schema: { ...only, ...flatten(given, root) }, nullable }
}
