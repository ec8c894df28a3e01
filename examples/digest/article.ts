import { basename } from "node:path"
import { Schema as S } from "effect"
import MarkdownIt from "markdown-it"

/** A file's prose, without its markup, code and tables. */
export const Article = S.Struct({ title: S.String, headings: S.Array(S.String), paragraphs: S.Array(S.String) })
export type Article = typeof Article.Type

const parser = new MarkdownIt({ html: true })
type Token = ReturnType<typeof parser.parse>[number]

const frontMatter = /^\s*(---|\+\+\+)[ \t]*\n(?=\S)([^]*?)\n(?:\1|\.\.\.)[ \t]*(?:\n|$)/

const tidy = (text: string): string => text.replace(/\s+/g, " ").trim()

const textOf = (token: Token): string => {
  if (token.type === "text" || token.type === "code_inline") return token.content
  if (token.type === "softbreak" || token.type === "hardbreak") return " "
  return token.type === "inline" ? (token.children ?? []).map(textOf).join("") : ""
}

const parseMarkdown = (text: string, fileName: string): Article => {
  const [matter = "", , fields = ""] = frontMatter.exec(text) ?? []
  const tokens = parser.parse(text.slice(matter.length), {})
  const inside = (opening: string): Array<string> =>
    tokens
      .filter((_, index) => tokens[index - 1]?.type === opening)
      .map((token) => tidy(textOf(token)))
      .filter((line) => line !== "")
  const headings = inside("heading_open")
  const declaredTitle = /^title *[:=] *(["']?)([^>|\s].*?)\1 *$/m.exec(fields)?.[2]
  return { title: declaredTitle ?? headings[0] ?? fileName, headings, paragraphs: inside("paragraph_open") }
}

export const parseArticle = (file: string, source: string): Article => {
  const text = source.normalize().replace(/\r\n?/g, "\n")
  if (/\.(md|markdown)$/i.test(file)) return parseMarkdown(text, basename(file))
  const paragraphs = text.split(/\n\s*\n/).map(tidy)
  return { title: basename(file), headings: [], paragraphs: paragraphs.filter((paragraph) => paragraph !== "") }
}
