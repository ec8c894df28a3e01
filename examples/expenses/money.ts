import { Schema as S, SchemaTransformation } from "effect"

const toCents = (text: string): bigint => {
  const [whole = "", fraction = ""] = text.split(".")
  return BigInt(whole + fraction.padEnd(2, "0"))
}

export const formatMoney = (cents: bigint): string => {
  const digits = String(cents < 0n ? -cents : cents).padStart(3, "0")
  return `${cents < 0n ? "-" : ""}${digits.slice(0, -2)}.${digits.slice(-2)}`
}

/** Whole cents in the code, so that sums are exact, and text such as "12.50" in files and in the store. */
export const Money = S.String.check(
  S.isPattern(/^-?\d+(\.\d{1,2})?$/, { expected: "an amount such as 1234.50, with at most two decimals" })
).pipe(S.decodeTo(S.BigInt, SchemaTransformation.transform({ decode: toCents, encode: formatMoney })))
