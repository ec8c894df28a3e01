import { Schema as S } from "effect"
import type { Article } from "./article.ts"
import { termsIn, weighTerms, wordsIn } from "./words.ts"

export const maxWords = 50
export const maxKeywords = 6

/** An article's own sentences, in their own order. */
export const Summary = S.Array(S.Struct({ text: S.String, score: S.Number }))
export type Summary = typeof Summary.Type

const segmenter = new Intl.Segmenter("en", { granularity: "sentence" })

/** The segmenter ends a sentence at "Dr." too. */
const abbreviation = /(?:^|\s)(?:Mr|Mrs|Ms|Dr|Prof|St|vs|e\.g|i\.e)\.\s*$/

const sentencesIn = (paragraph: string): Array<string> => {
  const sentences: Array<string> = []
  let start = ""
  for (const { segment } of segmenter.segment(paragraph)) {
    start += segment
    if (abbreviation.test(segment)) continue
    sentences.push(start.trim())
    start = ""
  }
  return start === "" ? sentences : [...sentences, start.trim()]
}

const isWhole = (sentence: string): boolean => /\p{Sentence_Terminal}[\p{Pe}\p{Pf}"']*$/u.test(sentence)

/** Picks the sentences that are richest in the article's frequent terms, with a preference for its opening. */
export const summarize = (article: Article, count: number): Summary => {
  const weights = weighTerms(article)
  const weightOf = (term: string): number => Math.log1p(weights.get(term) ?? weights.get(term.slice(0, -1)) ?? 0)
  const sentences = [...new Set(article.paragraphs.flatMap(sentencesIn))].map((text, position) => {
    const terms = [...new Set(termsIn(text))]
    const density = terms.reduce((sum, term) => sum + weightOf(term), 0) / (terms.length + 4)
    return { text, position, score: density * (1 + 1.5 / (position + 1)) * (isWhole(text) ? 1 : 0.3) }
  })
  return sentences
    .toSorted((a, b) => b.score - a.score)
    .slice(0, count)
    .toSorted((a, b) => a.position - b.position)
    .map(({ text, score }) => ({ text, score }))
}

export const textOf = (summary: Summary): string =>
  summary
    .map(({ text }) => (/[。！？]$/.test(text) ? text : `${text} `))
    .join("")
    .trim()

export const wordCount = (summary: Summary): number => wordsIn(textOf(summary)).length

/** Drops the weakest sentence. The only one left is cut short instead. */
export const tighten = (summary: Summary): Summary => {
  if (summary.length > 1) {
    const scores = summary.map(({ score }) => score)
    return summary.toSpliced(scores.lastIndexOf(Math.min(...scores)), 1)
  }
  return summary.map(({ text, score }) => {
    const cut = wordsIn(text)[maxWords]
    return { text: cut === undefined ? text : `${text.slice(0, cut.index).trimEnd()}…`, score }
  })
}
