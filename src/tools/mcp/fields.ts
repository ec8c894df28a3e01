// A tool's JSON Schemas, as a node's reads and writes.
import * as JsonSchema from "effect/JsonSchema"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import * as SchemaRepresentation from "effect/SchemaRepresentation"

export interface ObjectSchema {
  readonly properties?: Readonly<Record<string, unknown>> | undefined
  readonly required?: ReadonlyArray<string> | undefined
  readonly [keyword: string]: unknown
}

/** The server enforces these rules itself, and a model still needs to be told of them. */
const hints = ["pattern", "format", "default"]

const lenient = (schema: JsonSchema.JsonSchema): JsonSchema.JsonSchema => {
  const { oneOf, ...rest } = schema
  const told = hints.filter((name) => name in schema).map((name) => `(${name}: ${JSON.stringify(schema[name])})`)
  const description = [schema["description"], ...told].filter(Predicate.isString).join(" ")
  // With patterns ignored, a value may fit several members.
  return { ...rest, ...(oneOf !== undefined && { anyOf: oneOf }), ...(description !== "" && { description }) }
}

const schemaOf = (property: unknown, { $schema, $defs, definitions }: ObjectSchema): Schema.Top => {
  if (!Predicate.isObject(property)) return Schema.Json
  try {
    const document =
      definitions !== undefined || String($schema).includes("draft-07")
        ? JsonSchema.fromSchemaDraft07({ ...property, ...(definitions !== undefined && { definitions }) })
        : JsonSchema.fromSchemaDraft2020_12({ ...property, ...($defs !== undefined && { $defs }) })
    // Another's regular expression could run without bound.
    return SchemaRepresentation.fromJsonSchemaDocument(document, { patterns: "ignore", onEnter: lenient })
  } catch {
    // A keyword that Effect cannot import must not cost the whole tool.
    return Schema.Json.annotate({ description: `JSON that fits ${JSON.stringify(property)}` })
  }
}

export const fieldsOf = (root: ObjectSchema): Record<string, Schema.Top> => {
  const { properties = {}, required = [] } = root
  return Object.fromEntries(
    [...new Set([...Object.keys(properties), ...required])].map((name) => {
      const schema = schemaOf(properties[name], root)
      return [name, required.includes(name) ? schema : Schema.optionalKey(schema)]
    })
  )
}
