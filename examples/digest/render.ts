import { styleText } from "node:util"
import { Schema as S } from "effect"
import { printable } from "keyflow/progress"

export const Entry = S.Struct({
  file: S.String,
  title: S.String,
  summary: S.String,
  keywords: S.Array(S.String),
  by: S.Literals(["model", "rules"]),
  modelFailure: S.optional(S.String)
})
export const Unreadable = S.Struct({ file: S.String, reason: S.String })

export interface Digest {
  readonly entries: ReadonlyArray<typeof Entry.Type>
  readonly unreadable: ReadonlyArray<typeof Unreadable.Type>
}

const noProse = "(No prose to summarize.)"

const credit = (by: string, modelFailure: string | undefined): string =>
  modelFailure === undefined ? by : `${by}, as the model failed. ${modelFailure}`

/** A file's name may hold a line break. */
const plain = (text: string): string => printable(text.replace(/\s+/g, " "))

/** Keeps a file's words from becoming links, HTML or lists in the digest. */
const escape = (text: string): string =>
  plain(text)
    .replace(/[\\`*_[\]<>&#~|]|^[-+]/g, "\\$&")
    .replace(/^(\d+)([.)])/, "$1\\$2")

export const toMarkdown = ({ entries, unreadable }: Digest): string => {
  const blocks = entries.flatMap(({ file, title, summary, keywords, by, modelFailure }) => [
    `## ${escape(title)}`,
    escape(summary || noProse),
    [
      `- File: ${escape(file)}`,
      `- Keywords: ${escape(keywords.join(", ") || "none")}`,
      `- Summarized by: ${escape(credit(by, modelFailure))}`
    ].join("\n")
  ])
  if (unreadable.length > 0) {
    blocks.push(
      "## Could not be read",
      unreadable.map(({ file, reason }) => `- ${escape(file)}: ${escape(reason)}`).join("\n")
    )
  }
  return `${["# Digest", ...blocks].join("\n\n")}\n`
}

/** Breaks lines at spaces, so that a terminal does not break them inside words. */
const wrap = (text: string): string => {
  const width = Math.min(process.stdout.columns || 80, 100)
  return process.stdout.isTTY ? text.replace(new RegExp(`(.{1,${width}})(?: |$)`, "gu"), "$1\n").trimEnd() : text
}

export const toTerminal = ({ entries, unreadable }: Digest): string => {
  const blocks = entries.map(({ file, title, summary, keywords, by, modelFailure }) =>
    [
      `${styleText("bold", plain(title))}  ${styleText("dim", plain(file))}`,
      wrap(plain(summary || noProse)),
      styleText("cyan", `Keywords: ${plain(keywords.join(", ") || "none")}`),
      styleText(modelFailure === undefined ? "dim" : "yellow", `Summarized by: ${plain(credit(by, modelFailure))}`)
    ].join("\n")
  )
  if (unreadable.length > 0) {
    const lines = unreadable.map(({ file, reason }) => `${plain(file)}: ${plain(reason)}`)
    blocks.push([styleText(["bold", "red"], "Could not be read"), ...lines].join("\n"))
  }
  return blocks.join("\n\n")
}
