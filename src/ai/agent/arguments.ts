import * as Predicate from "effect/Predicate"
import * as Result from "effect/Result"
import { type Decoded, decodeFields } from "../json-schema.ts"
import type { Tool } from "./tools.ts"

export const listed = (names: ReadonlyArray<string>): string => names.map((name) => JSON.stringify(name)).join(", ")

/** The JSON text of a call's arguments as the tool's values, or else what to tell the model. */
export const readArguments = ({ parameters }: Tool, text: string): Decoded => {
  // Some servers send nothing for a call with no arguments.
  const parsed = Result.try((): unknown => JSON.parse(text.trim() || "{}"))
  if (Result.isFailure(parsed)) return { complaint: "The arguments are not JSON." }
  const json = parsed.success
  if (!Predicate.isObject(json)) return { complaint: "The arguments are not an object." }
  // Dropping one would run a call other than the one that was meant.
  const names = parameters.map(({ name }) => name)
  const unknown = Object.keys(json).find((key) => !names.includes(key))
  return unknown === undefined
    ? decodeFields(parameters, json)
    : {
        complaint: `The arguments have an unknown key ${listed([unknown])}. The tool takes ${listed(names) || "none"}.`
      }
}
