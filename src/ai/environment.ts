import { createOpenAICompatible } from "@ai-sdk/openai-compatible"
import * as Layer from "effect/Layer"
import type { Prices } from "../graph/usage.ts"
import { connect, Model } from "./model.ts"

/** Trimmed, since a file of variables may end its lines with CRLF. */
const variable = (name: string): string => process.env[name]?.trim() ?? ""

const parsePrices = (text: string): Prices | undefined => {
  const amounts = text.split(",").map((part) => (/^\s*\d*\.?\d+\s*$/.test(part) ? Number(part) : NaN))
  const [input, output, cachedInput] = amounts
  if (input === undefined || output === undefined || amounts.length > 3 || amounts.some(Number.isNaN)) return undefined
  return { input, output, cachedInput }
}

type Body = Record<string, unknown>

/** OpenAI's reasoning models refuse `max_tokens`, which is the only name that many other servers know. */
export const bodyFor = (server: URL, body: Body): Body => {
  if (!/(^|\.)(api\.openai\.com|openai\.azure\.com)$/.test(server.hostname)) return body
  const { max_tokens, ...rest } = body
  return { ...rest, max_completion_tokens: max_tokens }
}

// No message quotes a variable: one that was filled in by mistake may hold the key.
const fromEnvironment = (): Model["Service"] => {
  const missing = ["OPENAI_BASE_URL", "KEYFLOW_MODEL"].filter((name) => variable(name) === "")
  if (missing.length > 0) {
    const key = variable("OPENAI_API_KEY") === "" ? ", and OPENAI_API_KEY if the server needs a key" : ""
    return { unset: `Set ${missing.join(" and ")}${key}.` }
  }
  const server = URL.parse(variable("OPENAI_BASE_URL"))
  if (server === null || !/^https?:$/.test(server.protocol) || server.username !== "" || server.password !== "") {
    return { unset: "Set OPENAI_BASE_URL to an http or https URL with no password, such as http://localhost:11434/v1." }
  }
  const apiKey = variable("OPENAI_API_KEY")
  if (/[^ -~]/.test(apiKey)) return { unset: "OPENAI_API_KEY holds a line break, or a character that is not ASCII." }
  const prices = parsePrices(variable("KEYFLOW_PRICES"))
  if (prices === undefined && variable("KEYFLOW_PRICES") !== "") {
    return { unset: 'Set KEYFLOW_PRICES to "input,output" or "input,output,cachedInput", for a million tokens.' }
  }
  const baseURL = server.origin + server.pathname
  const provider = createOpenAICompatible({
    name: "openaiCompatible",
    baseURL,
    apiKey,
    queryParams: Object.fromEntries(server.searchParams),
    includeUsage: true,
    supportsStructuredOutputs: true,
    transformRequestBody: (body) => bodyFor(server, body)
  })
  return { ...connect(provider(variable("KEYFLOW_MODEL")), prices ? { prices } : {}), server: baseURL }
}

/**
 * The `Model` service for an OpenAI-compatible server, from `OPENAI_BASE_URL`, `OPENAI_API_KEY`, `KEYFLOW_MODEL` and,
 * optionally, `KEYFLOW_PRICES`. It builds without them too; a call then fails with `ModelNotSet`, saying what to set.
 */
export const modelFromEnv: Layer.Layer<Model> = Layer.sync(Model, fromEnvironment)

/** Whether `KEYFLOW_MODEL` names a model. Use it in the `skipIf` of a node that a flow can do without. */
export const isModelSet = (): boolean => variable("KEYFLOW_MODEL") !== ""
