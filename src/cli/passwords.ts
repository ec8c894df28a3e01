// A database's password must reach no message, log or span, in whichever argument it is given. So the parser and the
// commands get a stand-in for such an argument, and only the choice of a store looks behind it.

const concealed = new Map<string, string>()

const passwordForms = [
  // A URL of any scheme, and one of PostgreSQL's with its slashes mistyped.
  /(?::\/\/|^\W*postgres(?:ql)?[:/]).*:.*@/is,
  /(?:^|[\s?&;])(?:ssl)?password\s*=/i
]

export const holdsPassword = (text: string): boolean => passwordForms.some((form) => form.test(text))

/** An input, an answer or a link to Jaeger must arrive as it was given. */
const isData = (text: string): boolean => /^\s*(?:[{["]|https?:)/.test(text)

const standInFor = (text: string): string => {
  let standIn = `${/^[a-z\d+]+:\/\//i.exec(text)?.[0] ?? ""}…`
  while (concealed.has(standIn)) standIn += "…"
  concealed.set(standIn, text)
  return standIn
}

export const conceal = (argument: string): string => {
  const [flag = ""] = /^--[a-z-]+=/.exec(argument) ?? []
  const value = argument.slice(flag.length)
  return holdsPassword(value) && !isData(value) ? flag + standInFor(value) : argument
}

export const reveal = (argument: string): string => concealed.get(argument) ?? argument
