// From a run's events to the chunks of the assistant's message.
import type { UIMessageChunk } from "ai"
import { type Message, type Messages, partsOf, said, type Turn } from "../../ai/conversation/index.ts"
import { isWithin, patternOf } from "../../journal/index.ts"
import type { RunEvent } from "../../index.ts"
import type { Values } from "../../values/index.ts"
import type { Cast } from "./cast.ts"
import { chunksOf, replyParts, textDelta, textEnd, textStart, type ToolCall, toolPart } from "./parts.ts"

type Chunks = Array<UIMessageChunk>
type Output = Parameters<typeof toolPart>[1]

/** A node that writes the history, while it is at work. */
interface Writer {
  /** How many messages the history had before it. */
  read: number
  /** For an agent: its turns, those of them that the history will keep, and its calls. */
  turns: number
  said: number
  calls: number
}

const textOf = (message: Message): string =>
  partsOf(message)
    .map((part) => (part.type === "text" ? part.text : ""))
    .join("")

export class ChatReply {
  readonly #cast: Cast
  readonly #writers = new Map<string, Writer>()
  /** By the path of its step, each call that has no result yet. */
  readonly #calls = new Map<string, ToolCall>()
  /** The step that is being streamed, and its text so far. */
  #draft: { readonly path: string; readonly text: string; readonly pieces: number } | undefined
  /** The browser has the reply up to the turn that made this call, and is sent only what follows. */
  #shownUpTo: string | undefined
  #hasOpenStep = false

  constructor(cast: Cast, shownUpTo?: string) {
    this.#cast = cast
    this.#shownUpTo = shownUpTo
  }

  /** The call that a step's path stands for, until it has a result. */
  callAt(path: string): ToolCall | undefined {
    return this.#calls.get(path)
  }

  take(event: RunEvent): Chunks {
    const isShown = this.#shownUpTo !== undefined
    const chunks = "path" in event ? this.#chunksFor(event) : []
    return isShown ? [] : chunks
  }

  #chunksFor(event: RunEvent & { readonly path: string }): Chunks {
    const { path } = event
    switch (event.type) {
      case "node.started":
        if (this.#cast.writers.has(patternOf(path)))
          this.#writers.set(path, { read: this.#historyIn(event.values).length, turns: 0, said: 0, calls: 0 })
        return []
      case "attempt.started": {
        // A call is shown only once it runs, because `useChat` sends no approval while another call has no result.
        const call = this.#calls.get(path)
        return call ? chunksOf(toolPart(call)) : this.#retract(path)
      }
      case "attempt.failed":
        return this.#retract(path)
      case "chunk":
        if (typeof event.chunk !== "string" || !this.#cast.voices.has(patternOf(path))) return []
        return [...(event.index === 0 ? this.#retract(path) : []), ...this.#extend(path, event.chunk, event.index)]
      case "node.completed":
        return this.#completed(event)
      case "node.skipped":
      case "node.failed":
      case "node.interrupted": {
        const output = { type: "error-json", value: { tag: ("error" in event && event.error?._tag) || "" } } as const
        return [...this.#retract(path), ...this.#result(path, output)]
      }
      default:
        return []
    }
  }

  #historyIn(values: Values | undefined): Messages {
    return (values?.[this.#cast.history] as Messages | undefined) ?? []
  }

  #completed({ path, values = {}, via }: Extract<RunEvent, { type: "node.completed" }>): Chunks {
    if (this.#calls.has(path)) return this.#result(path, { type: "json", value: values as never })
    for (const [agent, writer] of this.#writers)
      if (path === `${agent}/turn[${writer.turns}]/model`) return this.#turn(agent, writer, path, values as Turn)
    const [writer, history] = [this.#writers.get(path), this.#historyIn(values)]
    if (writer === undefined) return []
    this.#writers.delete(path)
    // A subflow, or a node with a fallback, passes on what was said inside it.
    for (const [outer, around] of this.#writers) if (isWithin(path, outer)) around.read = history.length

    const added = history.slice(writer.read)
    const [unsaid, another] = added.filter(({ role }) => role === "assistant").slice(via ? 0 : writer.said)
    if (unsaid === undefined) return this.#retract(path)
    if (this.#draft?.path === path && another === undefined) return this.#settle(path, textOf(unsaid))
    const [, ...parts] = replyParts(added.slice(added.indexOf(unsaid)))
    return [...this.#retract(path), ...this.#startStep(), ...parts.flatMap(chunksOf)]
  }

  #turn(agent: string, writer: Writer, path: string, turn: Turn): Chunks {
    writer.turns++
    if (turn.complaint !== undefined) return this.#retract(path)
    writer.said++
    const chunks = this.#settle(path, textOf(said(turn.content)))
    const asked = turn.content.filter((part) => part.type === "tool-call")
    for (const { id, name, ...outcome } of turn.calls) {
      const call = { toolCallId: id, toolName: name, input: asked.find((part) => part.toolCallId === id)?.input }
      if ("tool" in outcome) this.#calls.set(`${agent}/call[${writer.calls++}]/${outcome.tool}`, call)
      else chunks.push(...chunksOf(toolPart(call, { type: "error-json", value: outcome.refused })))
      if (id === this.#shownUpTo) this.#shownUpTo = undefined
    }
    return chunks
  }

  #result(path: string, output: Output): Chunks {
    const call = this.#calls.get(path)
    this.#calls.delete(path)
    return call ? chunksOf(toolPart(call, output)) : []
  }

  /** A step that has been emptied is used again. */
  #startStep(): Chunks {
    const isOpen = this.#hasOpenStep
    this.#hasOpenStep = false
    return isOpen ? [] : [{ type: "start-step" }]
  }

  /** After a piece that was lost, no more is shown until the text is whole. */
  #extend(path: string, piece: string, index: number): Chunks {
    const draft = this.#draft ?? { path, text: "", pieces: 0 }
    if (draft.path !== path || draft.pieces !== index) return []
    const opening = this.#draft ? [] : [...this.#startStep(), textStart]
    this.#draft = { path, text: draft.text + piece, pieces: index + 1 }
    return [...opening, textDelta(piece)]
  }

  /** Takes back the text of an attempt that came to nothing. */
  #retract(path: string): Chunks {
    if (this.#draft?.path !== path) return []
    this.#draft = undefined
    this.#hasOpenStep = true
    return [{ type: "reset-step" }]
  }

  /** Ends a step's text as the journal has it, whatever was streamed. */
  #settle(path: string, text: string): Chunks {
    const draft = this.#draft
    if (draft?.path === path && text.startsWith(draft.text)) {
      this.#draft = undefined
      return [...(text === draft.text ? [] : [textDelta(text.slice(draft.text.length))]), textEnd]
    }
    const whole = text === "" ? [] : chunksOf({ type: "text", text })
    return [...this.#retract(draft?.path ?? path), ...this.#startStep(), ...whole]
  }
}
