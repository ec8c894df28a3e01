import type { Article } from "./article.ts"

const segmenter = new Intl.Segmenter("en", { granularity: "word" })

/** Words in any script, also those that put no spaces between them. */
export const wordsIn = (text: string): Array<{ word: string; index: number }> =>
  segmenter
    .segment(text)
    [Symbol.iterator]()
    .filter(({ isWordLike }) => isWordLike)
    .map(({ segment, index }) => ({ word: segment, index }))
    .toArray()

/** Common words of English, German, French, Spanish and Russian. Other languages rely on `isTooShort` alone. */
const stopWords = new Set(
  `about above after again against all also and another any are because been before being below between both but can
  cannot could did does doing down each either else even ever every few for from get gets give gives had has have her
  here him his how into its itself just like made make makes many may might more most much must never nor not nothing
  now off once one only onto other others our out over own per same see shall she should since some still such than
  that the their them then there these they this those though three through too two under until upon use used uses
  very was way were what when where whether which while who whose why will with within without would yet you your
  aber als auch auf aus bei das dass dem den der des die ein eine einem einen einer für hat ist mit nach nicht noch
  oder sich sie sind über und vom von werden wie wird zum zur
  aux avec ces cette dans elle est ils les leur mais nous par pas plus pour que qui ses son sont sur une vous
  como con del esta este las los más para pero por sin sobre sus una
  без был была были было все для его если еще или как она они при так также только уже что это`.split(/\s+/)
)

const isTooShort = (word: string): boolean =>
  /^\p{sc=Hiragana}+$/u.test(word) || word.length < (/[\p{sc=Han}\p{sc=Katakana}\p{sc=Hangul}]/u.test(word) ? 2 : 3)

const longestWord = 40

/** The words that say what a text is about, in lower case. */
export const termsIn = (text: string): Array<string> =>
  wordsIn(text)
    .map(({ word }) => word.toLowerCase().replace(/^[dl]['’]|['’](?:s|re|ve|ll|d)$|^\w+n['’]t$/g, ""))
    .filter((word) => /\p{L}/u.test(word) && !isTooShort(word) && word.length <= longestWord && !stopWords.has(word))

/** How often each term occurs. One in a heading counts double, and an English plural counts for its singular. */
export const weighTerms = ({ headings, paragraphs }: Article): Map<string, number> => {
  const weights = new Map<string, number>()
  for (const term of [...headings, ...headings, ...paragraphs].flatMap(termsIn)) {
    weights.set(term, (weights.get(term) ?? 0) + 1)
  }
  for (const [term, weight] of weights) {
    const singular = term.endsWith("s") ? weights.get(term.slice(0, -1)) : undefined
    if (singular === undefined) continue
    weights.set(term.slice(0, -1), singular + weight)
    weights.delete(term)
  }
  return weights
}

export const keywordsOf = (article: Article, count: number): Array<string> =>
  [...weighTerms(article)]
    .toSorted(([, a], [, b]) => b - a)
    .slice(0, count)
    .map(([term]) => term)
