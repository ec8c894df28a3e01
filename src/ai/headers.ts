// What model calls and the standard nodes both read in HTTP headers.

const amount = /^\d+(\.\d+)?$/

/** The pause that a reply asks for, in milliseconds. */
export const retryAfterOf = (
  headers: Readonly<Record<string, string>> | undefined,
  now: number
): number | undefined => {
  const [millis = "", after = ""] = [headers?.["retry-after-ms"], headers?.["retry-after"]]
  if (amount.test(millis)) return Math.ceil(Number(millis))
  if (amount.test(after)) return Math.ceil(Number(after) * 1000)
  const date = Date.parse(after)
  return Number.isNaN(date) ? undefined : Math.max(0, date - now)
}

export const holdsCredential = (name: string): boolean => /auth|key|token|secret|cookie/i.test(name)

/** A server may echo a credential without the word before it. */
export const withoutScheme = (value: string): string => value.replace(/^(Bearer|Basic|Token) /i, "")
