import type { AssistantContent, ModelMessage, ToolResultPart } from "ai"
import { leastResult, type ToolResult } from "./results.ts"

/** In characters. */
export interface HistoryCaps {
  readonly maxHistory: number
  readonly maxResult: number
}

export interface Answered {
  readonly id: string
  readonly name: string
  readonly result: ToolResult
}

/** A turn that did not end the conversation: its tool calls were answered, or its answer drew a complaint. */
export interface Exchange {
  readonly content: AssistantContent
  readonly answered: ReadonlyArray<Answered>
  readonly complaint: string | undefined
}

/** The text of each result under the caps. The latest share the history among them, and the oldest give way first. */
const fitted = (exchanges: ReadonlyArray<Exchange>, caps: HistoryCaps): ReadonlyMap<ToolResult, string> => {
  const results = exchanges.flatMap(({ answered }) => answered.map(({ result }) => result))
  const fresh = exchanges.at(-1)?.answered.length ?? 0
  const old = results.slice(0, results.length - fresh)
  const texts = new Map(results.map((result) => [result, result.within(caps.maxResult)]))
  let size = exchanges.reduce(
    (sum, { content, complaint = "" }) => sum + JSON.stringify(content).length + complaint.length,
    0
  )
  for (const text of texts.values()) size += text.length
  const shorten = (result: ToolResult, limit: number): void => {
    if (size <= caps.maxHistory) return
    const text = result.within(Math.min(limit, caps.maxResult))
    size += text.length - (texts.get(result)?.length ?? 0)
    texts.set(result, text)
  }
  for (const result of old) shorten(result, leastResult)

  const latest = results.slice(old.length)
  const room = latest.reduce((left, result) => left + (texts.get(result)?.length ?? 0), caps.maxHistory - size)
  for (const result of latest) shorten(result, Math.max(leastResult, Math.floor(room / fresh)))
  return texts
}

/** The messages that follow the prompt, and how many tool results are shortened in them. */
export const historyOf = (
  exchanges: ReadonlyArray<Exchange>,
  caps: HistoryCaps
): { readonly messages: ReadonlyArray<ModelMessage>; readonly shortened: number } => {
  const texts = fitted(exchanges, caps)
  const partOf = ({ id, name, result }: Answered): ToolResultPart => ({
    type: "tool-result",
    toolCallId: id,
    toolName: name,
    output: { type: result.isError ? "error-text" : "text", value: texts.get(result) ?? result.whole }
  })
  const messages = exchanges.flatMap(({ content, answered, complaint }): ReadonlyArray<ModelMessage> => [
    // Providers refuse a message with nothing in it.
    ...(content.length === 0 ? [] : [{ role: "assistant", content } as const]),
    complaint === undefined ? { role: "tool", content: answered.map(partOf) } : { role: "user", content: complaint }
  ])
  return { messages, shortened: [...texts].filter(([result, text]) => text !== result.whole).length }
}
