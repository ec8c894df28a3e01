import { isUtf8 } from "node:buffer"
import { readdir, readFile } from "node:fs/promises"
import { join } from "node:path"
import { Schema as S } from "effect"

/** A paragraph. Its id, such as `returns.md#2`, is its file and its place there. */
export const Passage = S.Struct({ id: S.String, text: S.String })
export const Passages = S.Array(Passage)
export type Passages = typeof Passages.Type

export const oneLine = (text: string): string => text.normalize().replace(/\s+/g, " ").trim()

const passagesIn = async (folder: string, name: string): Promise<Passages> => {
  const bytes = await readFile(join(folder, name))
  if (!isUtf8(bytes)) throw new Error(`${name} is not UTF-8 text.`)
  return new TextDecoder()
    .decode(bytes)
    .replace(/^#+ .*/gm, "")
    .split(/\n\s*\n/)
    .map(oneLine)
    .filter((text) => text !== "")
    .map((text, index) => ({ id: `${name}#${index + 1}`, text }))
}

export const readPassages = async (folder: string): Promise<Passages> => {
  const names = (await readdir(folder)).filter((name) => /\.(md|txt)$/i.test(name)).toSorted()
  if (names.length === 0) throw new Error(`${folder} has no .md or .txt file.`)
  return (await Promise.all(names.map((name) => passagesIn(folder, name)))).flat()
}

/** A word's first letters stand for its stem, so that "renew" finds "renewed". */
const termsIn = (text: string): Set<string> =>
  new Set(
    Array.from(
      oneLine(text)
        .toLowerCase()
        .matchAll(/[\p{L}\p{N}]{3,}/gu),
      ([word]) => word.slice(0, 4)
    )
  )

/** The passages that share the most terms with the question, where a rare term counts for more. */
export const bestMatches = (question: string, passages: Passages, count: number): Passages => {
  const indexed = passages.map((passage) => ({ passage, terms: termsIn(passage.text), score: 0 }))
  for (const term of termsIn(question)) {
    const matches = indexed.filter(({ terms }) => terms.has(term))
    for (const match of matches) match.score += Math.log1p(indexed.length / matches.length)
  }
  return indexed
    .filter(({ score }) => score > 0)
    .toSorted((a, b) => b.score - a.score)
    .slice(0, count)
    .map(({ passage }) => passage)
}
