import { mkdir, writeFile } from "node:fs/promises"
import { dirname } from "node:path"
import { Schema as S } from "effect"
import { flow, node } from "keyflow"
import { askModel } from "./abstract.ts"
import { Article, parseArticle } from "./article.ts"
import { findFiles, readText } from "./files.ts"
import { Entry, toMarkdown, Unreadable } from "./render.ts"
import { maxKeywords, maxWords, Summary, summarize, textOf, tighten, wordCount } from "./summary.ts"
import { keywordsOf } from "./words.ts"

const maxSentences = 4

const reasonOf = ({ message, path }: { message: string; path: string }): string =>
  message.replace(`"${path}" failed: `, "").replace(`"${path}"`, "It")

const read = node("read", {
  description: "Reads a Markdown or text file, and keeps its prose",
  reads: { file: S.String },
  writes: { article: Article },
  timeout: "30 seconds",
  run: async ({ file }, step) => ({ article: parseArticle(file, await readText(file, step.signal)) })
})

const pickSentences = node("pickSentences", {
  reads: { article: Article },
  writes: { summary: Summary },
  run: ({ article }) => ({ summary: summarize(article, maxSentences) })
})

const rankWords = node("rankWords", {
  reads: { article: Article },
  writes: { keywords: S.Array(S.String) },
  run: ({ article }) => ({ keywords: keywordsOf(article, maxKeywords) })
})

const shorten = node("shorten", {
  reads: { summary: Summary },
  writes: { summary: Summary, fits: S.Boolean },
  run: ({ summary }) => {
    const shorter = tighten(summary)
    return { summary: shorter, fits: wordCount(shorter) <= maxWords }
  }
})

export const digest = flow("digest", {
  description: "Summarizes Markdown and text files",
  input: { paths: S.Array(S.String), saveAs: S.optional(S.String) }
})
  .node("find", {
    reads: ["paths"],
    writes: { files: S.Array(S.String) },
    run: async ({ paths }) => ({ files: await findFiles(paths) })
  })
  .map("each", {
    over: "files",
    as: "file",
    body: (each) =>
      each
        .node(read)
        .parallel("extract", {
          arms: { summary: (arm) => arm.node(pickSentences), keywords: (arm) => arm.node(rankWords) }
        })
        .branch("length", {
          reads: ["summary"],
          choose: ({ summary }) => (wordCount(summary) > maxWords ? "long" : "short"),
          arms: {
            long: (arm) =>
              arm.loop("tighten", {
                max: maxSentences,
                body: (round) => round.node(shorten),
                until: "fits",
                onLimit: "continue"
              }),
            short: (arm) => arm
          }
        })
        .node(askModel)
        .node("compose", {
          reads: ["file", "article", "summary", "keywords", "abstract?", "topics?", "modelError?"],
          writes: { entry: Entry },
          run: ({ file, article, summary, keywords, abstract, topics, modelError }) => ({
            entry: {
              file,
              title: article.title,
              summary: abstract ?? textOf(summary),
              keywords: topics ?? keywords,
              by: abstract === undefined ? ("rules" as const) : ("model" as const),
              ...(modelError && { modelFailure: reasonOf(modelError) })
            }
          })
        }),
    collect: { entries: "entry" },
    onItemFailure: "skip",
    failuresInto: "failures"
  })
  .node("write", {
    reads: ["entries", "failures", "saveAs?"],
    writes: { unreadable: S.Array(Unreadable), savedAs: S.String },
    run: async ({ entries, failures, saveAs = ".keyflow/digest.md" }) => {
      const unreadable = failures.map(({ item, error }) => ({ file: item, reason: reasonOf(error) }))
      await mkdir(dirname(saveAs), { recursive: true })
      await writeFile(saveAs, toMarkdown({ entries, unreadable }))
      return { unreadable, savedAs: saveAs }
    }
  })
  .output("entries", "unreadable", "savedAs")
