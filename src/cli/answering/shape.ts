import * as Predicate from "effect/Predicate"

/** As much of a JSON Schema as it takes to ask for a value. The engine checks the answer against the whole. */
export interface JsonSchema {
  readonly type?: string | ReadonlyArray<string>
  readonly const?: unknown
  readonly enum?: ReadonlyArray<unknown>
  readonly anyOf?: ReadonlyArray<JsonSchema>
  readonly oneOf?: ReadonlyArray<JsonSchema>
  readonly properties?: Readonly<Record<string, JsonSchema>>
  readonly required?: ReadonlyArray<string>
  readonly description?: string
  readonly $ref?: string
  readonly $defs?: Readonly<Record<string, JsonSchema>>
}

export interface Field {
  readonly name: string
  readonly optional: boolean
  readonly shape: () => Shape
}

/** What a value may be: one of `choices`, anything of one of `types`, or one of `objects`. */
export interface Shape {
  readonly choices: ReadonlyArray<unknown>
  readonly types: ReadonlyArray<string>
  readonly objects: ReadonlyArray<ReadonlyArray<Field>>
  readonly description: string | undefined
}

const alternatives = (schema: JsonSchema, root: JsonSchema): ReadonlyArray<JsonSchema> => {
  const target =
    schema.$ref === undefined ? undefined : root.$defs?.[decodeURIComponent(schema.$ref.split("/").at(-1)!)]
  const members = target ? [target] : (schema.anyOf ?? schema.oneOf)
  return members?.flatMap((member) => alternatives(member, root)) ?? [schema]
}

const choicesOf = (schema: JsonSchema): ReadonlyArray<unknown> | undefined =>
  "const" in schema ? [schema.const] : schema.enum

/** How JSON holds the numbers that it has no form for. Nobody means to type them. */
const nonFinite = new Set<unknown>(["NaN", "Infinity", "-Infinity"])

export const shapeOf = (schema: JsonSchema, root: JsonSchema = schema): Shape => {
  const all = alternatives(schema, root)
  const types = all.flatMap((each) => (choicesOf(each) || each.properties ? [] : (each.type ?? "any")))
  return {
    types,
    choices: all
      .flatMap((each) => choicesOf(each) ?? [])
      .filter((each) => !(types.includes("number") && nonFinite.has(each))),
    objects: all.flatMap(({ properties, required = [] }) => {
      const fields = Object.entries(properties ?? {}).map(([name, inner]): Field => ({
        name,
        optional: !required.includes(name),
        shape: () => shapeOf(inner, root)
      }))
      return properties === undefined ? [] : [fields]
    }),
    description: [schema, ...all].map((each) => each.description).find(Predicate.isString)
  }
}

const samples: Readonly<Record<string, unknown>> = {
  boolean: true,
  string: "",
  number: 0,
  integer: 0,
  array: [],
  null: null
}

/** A value of this shape, with no optional field, for a person to edit. */
export const sampleOf = ({ choices, types, objects: [fields] }: Shape, depth = 8): unknown => {
  if (choices.length > 0) return choices[0]
  if (fields === undefined || depth === 0) return types[0] !== undefined && types[0] in samples ? samples[types[0]] : {}
  return Object.fromEntries(
    fields.filter(({ optional }) => !optional).map(({ name, shape }) => [name, sampleOf(shape(), depth - 1)])
  )
}

/** The shape as TypeScript would write it, such as `{ approved: boolean, note?: string }`. */
export const describeShape = ({ choices, types, objects }: Shape, depth = 3, optional = false): string => {
  const field = (each: Field): string =>
    `${each.name}${each.optional ? "?" : ""}: ${describeShape(each.shape(), depth - 1, each.optional)}`
  return [
    ...choices.map((choice) => JSON.stringify(choice)),
    ...objects.map((fields) => (depth === 0 ? "object" : `{ ${fields.map(field).join(", ")} }`)),
    ...types.filter((type) => !optional || type !== "null")
  ].join(" | ")
}
