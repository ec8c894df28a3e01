import { once } from "node:events"
import { createServer, type IncomingMessage, type ServerResponse } from "node:http"
import type { AddressInfo } from "node:net"
import { text as readText } from "node:stream/consumers"
import type { LanguageModel } from "ai"
import type * as Layer from "effect/Layer"
import type { Model } from "../ai/model.ts"
import { faultIn, parseBody, textOf } from "./chat/request.ts"
import { errorReply, sendError, sendReply } from "./chat/respond.ts"
import type { ModelRequest, ModelScript, ScriptedReply } from "./chat/script.ts"

export interface ModelServer extends AsyncDisposable {
  /** The base URL, which ends in `/v1`. */
  readonly url: string
  /** Points a child process at this server. */
  readonly env: { readonly OPENAI_BASE_URL: string; readonly OPENAI_API_KEY: string; readonly KEYFLOW_MODEL: string }
  /** An AI SDK model, for a node's own `model`. */
  readonly model: Extract<LanguageModel, { specificationVersion: "v4" }>
  /** The `Model` service, for the `services` of a run. */
  readonly layer: Layer.Layer<Model>
  /** Every request that was in shape, in order of arrival. */
  readonly requests: ReadonlyArray<ModelRequest>
  /** Stops listening, and cuts the connections that are open. */
  close(): Promise<void>
}

/** No client retries a 400, so a mistake in a test fails at once. */
const badRequest = 400

const player = (script: ModelScript): ((request: ModelRequest) => ScriptedReply | Promise<ScriptedReply>) => {
  if (typeof script === "function") return script
  let asked = 0
  return () =>
    script[asked++] ??
    errorReply(badRequest, `The script has run out: this is request ${asked}, and it has replies for ${script.length}.`)
}

/**
 * Starts a chat-completions server on 127.0.0.1 that answers from a script, to test model nodes with no provider.
 *
 * @example
 * await using server = await modelServer([{ status: 429 }, { json: { title: "Tides" } }])
 * const { title } = await runTest(name, { text }, { services: server.layer })
 */
export const modelServer = async (script: ModelScript): Promise<ModelServer> => {
  // Loaded here, so that tests with no model do not wait for the AI SDK.
  const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible")
  const { model: layerOf } = await import("../ai/model.ts")
  const requests: Array<ModelRequest> = []
  const play = player(script)

  const answer = async (incoming: IncomingMessage, response: ServerResponse): Promise<void> => {
    const { method, url, headers } = incoming
    const closed = new Promise<void>((resolve) => response.once("close", resolve))
    if (method !== "POST" || url?.split("?")[0] !== "/v1/chat/completions") {
      return sendError(response, errorReply(404, `Only POST /v1/chat/completions is served, not ${method} ${url}.`))
    }
    const body = parseBody(await readText(incoming))
    const request = { body, text: textOf(body), headers, closed }
    requests.push(request)
    const fault = faultIn(body)
    if (fault !== undefined) return sendError(response, errorReply(badRequest, fault.message, fault.param))
    return sendReply(response, await play(request), body)
  }

  const server = createServer((incoming, response) => {
    answer(incoming, response).catch((error: unknown) => {
      if (response.headersSent) response.destroy()
      else sendError(response, errorReply(badRequest, error instanceof Error ? error.message : String(error)))
    })
  })
  await once(server.listen(0, "127.0.0.1"), "listening")

  // A server on a TCP port has an address of this form.
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`
  const env = { OPENAI_BASE_URL: url, OPENAI_API_KEY: "sk-scripted-0123456789abcdef", KEYFLOW_MODEL: "scripted" }
  const provider = createOpenAICompatible({
    name: "scripted",
    baseURL: url,
    apiKey: env.OPENAI_API_KEY,
    includeUsage: true,
    supportsStructuredOutputs: true
  })
  const model = provider(env.KEYFLOW_MODEL)
  const close = (): Promise<void> =>
    new Promise((resolve) => {
      server.close(() => resolve())
      server.closeAllConnections()
    })
  return { url, env, model, layer: layerOf(model), requests, close, [Symbol.asyncDispose]: close }
}
