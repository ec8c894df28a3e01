import * as Predicate from "effect/Predicate"
import type { Tokens } from "../graph/model-work.ts"
import type { SdkCall, SdkResult } from "./sdk.ts"

/**
 * The input tokens that a call reserves. It errs high, with no tokenizer: English runs to about four letters a token,
 * and digits, punctuation and other scripts to one character or more.
 */
export const estimateInput = ({ prompt, tools, responseFormat }: SdkCall): number => {
  const text = JSON.stringify([prompt.map((message) => message.content), tools, responseFormat])
  const dense = text.replace(/[A-Za-z ":,]+/g, "").length
  return Math.ceil((text.length - dense) / 3) + dense + 4 * prompt.length
}

const counted = (count: number | undefined): number | null =>
  count !== undefined && Number.isFinite(count) && count >= 0 ? count : null

const reports = (raw: unknown, name: RegExp): boolean =>
  Predicate.isObject(raw) &&
  Object.entries(raw).some(([key, value]) => (typeof value === "number" ? name.test(key) : reports(value, name)))

/** Providers turn a count that the server left out into 0, so a 0 is believed only where it can be true. */
export const tokensOf = ({ inputTokens, outputTokens, raw }: SdkResult["usage"], saidSomething: boolean): Tokens => {
  const detail = (count: number | undefined, name: RegExp): number | null =>
    count === 0 && raw !== undefined && !reports(raw, name) ? null : counted(count)
  const input = counted(inputTokens.total) || null
  const output = detail(outputTokens.total, /completion|output|candidates/i)
  const known = output === 0 && (saidSomething || input === null) ? null : output
  return {
    inputTokens: input,
    outputTokens: known,
    cachedInputTokens: input === null ? null : detail(inputTokens.cacheRead, /cache/i),
    reasoningTokens: known === null ? null : detail(outputTokens.reasoning, /reasoning|thought|thinking/i)
  }
}
