import { readFile } from "node:fs/promises"
import { Schema as S } from "effect"
import { Money } from "./money.ts"

export const Line = S.Struct({ what: S.NonEmptyString, category: S.String, amount: Money })
export const Claim = S.Struct({ team: S.String, lines: S.NonEmptyArray(Line) })

/** `limits` is the most that one line of each category may cost. */
export const Policy = S.Struct({ approvalAbove: Money, limits: S.Record(S.String, Money) })
export const Budgets = S.Record(S.String, Money)

/** A number stays the text that was typed, so no amount passes through a float. */
const numbersAsText = (_key: string, value: unknown, context?: { readonly source?: string }): unknown =>
  typeof value === "number" ? context?.source : value

export const readJson = async <A>(file: string, schema: S.Codec<A, unknown>): Promise<A> => {
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(await readFile(file))
    return S.decodeUnknownSync(schema)(JSON.parse(text, numbersAsText), { onExcessProperty: "error" })
  } catch (cause) {
    throw new Error(`Cannot use ${file}: ${cause instanceof Error ? cause.message : String(cause)}`, { cause })
  }
}
