import { NotAllowed } from "../errors.ts"

/** One statement, cut at its parameters: `values[n]` stands between `parts[n]` and `parts[n + 1]`. */
export interface Statement {
  readonly parts: ReadonlyArray<string>
  readonly values: ReadonlyArray<unknown>
}

const shared = String.raw`--[^\n]*|/\*[^]*?(?:\*/|$)|'[^']*'|"[^"]*"|\x60[^\x60]*\x60|::|:?[\p{L}_][\p{L}\p{N}_$]*`
const tokens = {
  sqlite: new RegExp(String.raw`${shared}|\[[^\]]*\]?|\S`, "gu"),
  other: new RegExp(String.raw`${shared}|\S`, "gu")
}

const reading = ["SELECT", "WITH", "VALUES"]
const writing = [...reading, "INSERT", "UPDATE", "DELETE", "REPLACE"]

const refuse = (message: string): NotAllowed => new NotAllowed({ message })

/**
 * Checks that `query` is one statement about rows, and finds its `:name` parameters. That shuts out what a read-only
 * connection still allows, such as ATTACH, PRAGMA and VACUUM INTO. The database itself refuses a write inside WITH.
 */
export const statementOf = (
  query: string,
  parameters: Readonly<Record<string, unknown>>,
  options: { readonly write: boolean; readonly sqlite: boolean }
): Statement => {
  if (query.includes("\0")) throw refuse("The query holds a NUL character.")
  const words = [...query.matchAll(options.sqlite ? tokens.sqlite : tokens.other)].filter(
    ([word]) => !word.startsWith("--") && !word.startsWith("/*")
  )
  while (words.at(-1)?.[0] === ";") words.pop()
  const allowed = options.write ? writing : reading
  const last = words.at(-1)
  if (last === undefined || !allowed.includes(words.find(([word]) => word !== "(")?.[0].toUpperCase() ?? "")) {
    throw refuse(`The query must start with one of ${allowed.join(", ")}.`)
  }
  const parts: Array<string> = []
  const values: Array<unknown> = []
  let from = 0
  for (const { 0: word, index } of words) {
    if (word === ";") throw refuse("The query must be one statement.")
    // SQLite would bind NULL to these without a word.
    if (options.sqlite && /^(?:[?$@#:]|::)$/.test(word)) throw refuse(`Write a parameter as :name, not with "${word}".`)
    if (!/^:[^:]/.test(word)) continue
    if (!Object.hasOwn(parameters, word.slice(1))) throw refuse(`The parameter ${word} has no value.`)
    parts.push(query.slice(from, index))
    values.push(parameters[word.slice(1)] ?? null)
    from = index + word.length
  }
  return { parts: [...parts, query.slice(from, last.index + last[0].length)], values }
}
