import { readFile } from "node:fs/promises"
import { buffer } from "node:stream/consumers"
import * as Effect from "effect/Effect"
import { codeOf, messageOf, UsageError } from "./usage-error.ts"

const reasons = new Map<unknown, string>([
  ["ENOENT", "there is no such file."],
  ["EISDIR", "it is a folder."],
  ["ERR_ENCODING_INVALID_ENCODED_DATA", "it is not UTF-8 text. Save it as UTF-8."]
])

/** `name` is what messages call the file. */
export const readText = (file: string, name: string): Effect.Effect<string, UsageError> =>
  Effect.tryPromise({
    try: async () =>
      new TextDecoder("utf-8", { fatal: true }).decode(await (file === "-" ? buffer(process.stdin) : readFile(file))),
    catch: (error) =>
      new UsageError({ message: `Cannot read ${name}: ${reasons.get(codeOf(error)) ?? messageOf(error)}` })
  })

/** `JSON.parse` would round a long id to a different one without a word. */
const refuseRounding = (key: string, value: unknown, context?: { readonly source?: string }): unknown => {
  const source = context?.source ?? ""
  if (typeof value !== "number" || Number.isSafeInteger(value) || !/^-?\d+$/.test(source)) return value
  if (Number.isFinite(value) && BigInt(source) === BigInt(value)) return value
  throw new RangeError(`${source}, at "${key}", is too large to be held exactly. Pass it as a string.`)
}

export const parseExactly = (text: string): unknown => JSON.parse(text, refuseRounding)

const parse = (text: string, origin: string, hint: string): Effect.Effect<unknown, UsageError> =>
  Effect.try({
    try: () => parseExactly(text),
    catch: (error) => {
      const fault =
        error instanceof SyntaxError ? `is not JSON: ${error.message}${hint}` : `cannot be used: ${messageOf(error)}`
      return new UsageError({ message: `${origin} ${fault}` })
    }
  })

/** Reads an argument that is JSON, `@file`, or `@-` for standard input. `name` is what messages call it. */
export const readJson = (argument: string, name: string): Effect.Effect<unknown, UsageError> =>
  argument.startsWith("@")
    ? Effect.flatMap(readText(argument.slice(1), argument), (text) => parse(text, argument, ""))
    : parse(argument, name, '\nQuote it for the shell, as in \'{"name":"value"}\', or give a file as @input.json.')
