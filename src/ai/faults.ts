// From whatever a provider throws, or reports in its stream, to one of keyflow's errors.
import { APICallError, LoadAPIKeyError } from "ai"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Errors from "./errors.ts"
import { retryAfterOf } from "./headers.ts"
import type { Connection } from "./model.ts"
import { field, quoted } from "./secrets.ts"

/** A provider's own error, on its way to `explain`. It must go no further. */
export class Fault {
  readonly _tag = "Fault"
  readonly thrown: unknown
  /** Whether the reply had begun. */
  readonly midway: boolean

  constructor(thrown: unknown, midway: boolean) {
    this.thrown = thrown
    this.midway = midway
  }
}

const callError = ({ thrown }: Fault): APICallError | undefined =>
  APICallError.isInstance(thrown) ? thrown : undefined

/** An error in a stream has no status of its own, but some servers give one as its code. */
const statusOf = ({ thrown }: Fault): number | undefined =>
  [field(thrown, "statusCode"), field(thrown, "code")].find(
    (status): status is number => typeof status === "number" && status >= 300 && status < 600
  )

const networkCode = (error: unknown, depth = 0): string | undefined => {
  const code = field(error, "code")
  if (error instanceof Error && typeof code === "string" && /^(E(?!RR_)[A-Z_]+|UND_ERR_\w+)$/.test(code)) return code
  return error === undefined || depth > 5 ? undefined : networkCode(field(error, "cause"), depth + 1)
}

const messageOf = (error: unknown): string => {
  const message = field(error, "message") ?? error
  return typeof message === "string" ? message : ""
}

/** The server's own explanation. A body in another form than the provider expects is all that there is. */
const wordsOf = (fault: Fault): string => {
  const error = callError(fault)
  const body = error?.data === undefined && statusOf(fault) !== undefined ? error?.responseBody : undefined
  return body && !body.trimStart().startsWith("<") ? body : messageOf(fault.thrown)
}

const allSaid = (fault: Fault): string =>
  [wordsOf(fault), callError(fault)?.responseBody, field(fault.thrown, "code"), field(fault.thrown, "type")]
    .filter(Predicate.isString)
    .join(" ")

const emptyQuota = /insufficient[_ ](quota|balance|credits)|billing_hard_limit|credit balance is too low/i
const neverConnected = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|ENETUNREACH|EHOSTUNREACH|UND_ERR_CONNECT_TIMEOUT)$/

/** Whether the request was turned away or never arrived, and so used no tokens. */
export const usedNothing = (fault: Fault): boolean =>
  !fault.midway &&
  (statusOf(fault) !== undefined || LoadAPIKeyError.isInstance(fault.thrown) || neverConnected.test(codeOf(fault)))

const codeOf = (fault: Fault): string => networkCode(fault.thrown) ?? ""

/** Whether the server takes no `response_format`, or not this one. */
export const refusesFormat = (fault: Fault): boolean =>
  !fault.midway &&
  [400, 422].includes(statusOf(fault) ?? 0) &&
  /response_?format|response_?schema|json_schema|json_object|structured output/i.test(wordsOf(fault))

const classify = (fault: Fault, path: string, words: string, now: number): Errors.ModelError => {
  const status = statusOf(fault)
  const error = callError(fault)
  const saying = (what: string, said = words): { path: string; message: string } => ({
    path,
    message: `"${path}" ${what}${status === undefined ? "" : ` (HTTP ${status})`}${said === "" ? "." : `: ${said}`}`
  })
  const delayed = { status, retryAfter: retryAfterOf(error?.responseHeaders, now) }

  if (LoadAPIKeyError.isInstance(fault.thrown)) return new Errors.BadApiKey(saying("has no API key"))
  if (status === 402 || emptyQuota.test(allSaid(fault))) {
    return new Errors.QuotaExhausted({ ...saying("has no quota left with its provider"), status })
  }
  // What a server says of a bad key is where it is likeliest to show that key, whole or in part.
  if (status === 401) return new Errors.BadApiKey({ ...saying("had its API key refused", ""), status })
  if (status === 403) return new Errors.BadApiKey({ ...saying("may not use this model with its API key"), status })
  if (status === 429 || (status === undefined && /rate_limit/.test(allSaid(fault)))) {
    return new Errors.RateLimited({ ...saying("met the model's rate limit"), ...delayed })
  }
  if (status !== undefined) {
    return status >= 500 || status === 408 || status === 409
      ? new Errors.ModelServerError({ ...saying("met a fault in the model's server"), ...delayed })
      : new Errors.BadModelRequest({ ...saying("had its request refused"), status })
  }
  const answered = error?.statusCode !== undefined
  if (fault.midway || (answered && codeOf(fault) !== "")) {
    return new Errors.ReplyBrokeOff(saying("got a reply that broke off", codeOf(fault) || words))
  }
  if (answered) return new Errors.ModelServerError(saying("got an answer that is not a model's reply"))
  return error !== undefined || codeOf(fault) !== ""
    ? new Errors.ModelUnreachable(saying("cannot reach its model"))
    : new Errors.BadModelRequest(saying("cannot make its request"))
}

/** A server's text, fit to be put in an error. If the credentials cannot be looked up, none of it is. */
export const safely = (text: string, { credentials, sdk }: Connection, url = ""): Effect.Effect<string> =>
  Effect.tryPromise(credentials).pipe(
    Effect.map((known) => quoted(text, [...known, ...(URL.parse(url)?.searchParams.values() ?? [])], sdk.modelId)),
    Effect.orElseSucceed(() => "")
  )

export const explain = Effect.fnUntraced(function* (
  fault: Fault,
  connection: Connection,
  path: string
): Effect.fn.Return<Errors.ModelError> {
  // This one is the provider's own advice, and there is no key for it to show.
  const words = LoadAPIKeyError.isInstance(fault.thrown)
    ? fault.thrown.message
    : yield* safely(wordsOf(fault), connection, callError(fault)?.url)
  return classify(fault, path, words, yield* Clock.currentTimeMillis)
})
