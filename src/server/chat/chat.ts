// One user's chat: a thread, with a run for each message.
import type { UIMessage, UIMessageChunk } from "ai"
import * as Result from "effect/Result"
import { type Messages, userContentOf } from "../../ai/conversation/index.ts"
import { hasEnded } from "../../engine/index.ts"
import type { Budget, OpenEngine, Run, Runnable, RunSummary, Wait } from "../../index.ts"
import { patternOf, splitLast, stepOfWait } from "../../journal/index.ts"
import type { Identity } from "../access.ts"
import { eventsUntil } from "../event-stream.ts"
import { derivedId } from "../ids.ts"
import { refusal } from "../refusal.ts"
import { castOf } from "./cast.ts"
import { approvalPart, chunksOf, type Part, pastPrefix, toolPart, uiMessages, userParts } from "./parts.ts"
import { ChatReply } from "./reply.ts"
import type { Approval, ChatMessage } from "./request.ts"

export interface Setup {
  readonly engine: OpenEngine<never>
  readonly flow: Runnable<unknown, unknown>
  readonly input: (message: ChatMessage, caller: Identity) => unknown
  readonly budget: Budget | undefined
}

/** The chunks of one assistant's message. They stop early if `signal` aborts. */
export type Chunks = (signal: AbortSignal) => AsyncIterable<UIMessageChunk> | Iterable<UIMessageChunk>

const mostUnanswered = 10

const replyId = (runId: string): string => `${runId}-reply`
const approvalId = (runId: string, { path }: Wait): string => `${runId}/${path}`

/** A message that has no reply yet is not in the history. It is in the input `message`, or the one that a label names. */
const labelsFor = (input: unknown, { content, text }: ChatMessage): RunSummary["labels"] => {
  const keys = Object.entries(Object(input)).filter(([, value]) => value === content || (text !== "" && value === text))
  const [key = "message"] = keys.find(([, value]) => value === content) ?? keys[0] ?? []
  return key === "message" ? {} : { messageIn: key }
}

const saidIn = ({ input, labels }: Run): Array<Part> =>
  Result.getOrElse(
    Result.try(() => userParts({ role: "user", content: userContentOf(input?.[labels["messageIn"] ?? "message"]) })),
    (): Array<Part> => [{ type: "text", text: "…" }]
  )

export class Chat {
  readonly #setup: Setup
  readonly #engine: OpenEngine<never>
  readonly #caller: Identity
  readonly #where: { readonly flow: string; readonly thread: string; readonly tenant: string | null }

  constructor(setup: Setup, caller: Identity, id: string) {
    this.#setup = setup
    this.#engine = setup.engine
    this.#caller = caller
    // The page chooses the id, so the name keeps one user out of another's chat.
    const thread = `${caller.name.replaceAll(/[%/]/g, encodeURIComponent)}/${id}`
    this.#where = { flow: setup.flow.id, thread, tenant: caller.tenant ?? null }
  }

  /** What has been said, and then each message that has no whole reply yet, with an empty one for a stream to fill. */
  async history(): Promise<ReadonlyArray<UIMessage>> {
    const { past, unanswered } = await this.#read()
    const open = unanswered.map(async ({ id }): Promise<Array<UIMessage>> => [
      { id, role: "user", parts: saidIn(await this.#engine.get(id, { input: true, json: true })) },
      { id: replyId(id), role: "assistant", parts: [] }
    ])
    return [...past, ...(await Promise.all(open)).flat()]
  }

  /** The reply that is under way, from its start. It may have ended since the page last heard, so else the last one. */
  async resume(): Promise<Chunks | undefined> {
    const { past, unanswered } = await this.#read()
    if (unanswered[0] !== undefined) return this.#follow(unanswered[0].id)
    const last = past.at(-1)
    if (last === undefined || last.id.startsWith(pastPrefix)) return undefined
    return () => [{ type: "start", messageId: last.id }, ...last.parts.flatMap(chunksOf), { type: "finish" }]
  }

  /** A message that comes again starts nothing more. If its run has failed, that goes on from where it stopped. */
  async say(messageId: string, message: ChatMessage, isRetry: boolean): Promise<Chunks> {
    const { flow, input, budget } = this.#setup
    const { thread, tenant } = this.#where
    const runs = await this.#runs()
    const own = derivedId("chat", [flow.id, tenant, thread, messageId])
    const known = runs.find(({ id }) => id === messageId || id === own)
    const unfinished = runs.filter((run) => !hasEnded(run))
    if (messageId.startsWith(pastPrefix) || (known !== undefined && known !== runs[0] && hasEnded(known)))
      throw refusal("ChatConflict", "An earlier message cannot be changed, or answered anew.")
    if (known === undefined) await this.#requireRoom(unfinished)

    const id = known?.id ?? own
    if (known === undefined || !isRetry) {
      const given = await input(message, this.#caller)
      const labels = labelsFor(given, message)
      await this.#engine.start(flow, given, {
        id,
        thread,
        tenant: tenant ?? undefined,
        by: this.#caller.name,
        budget,
        labels
      })
    }
    if (known?.status === "failed") await this.#engine.resume(id)
    return this.#follow(id)
  }

  /** Gives the rest of the reply. An approval that is not open, or not this user's, is passed over. */
  async approve(messageId: string, approvals: ReadonlyArray<Approval>): Promise<Chunks> {
    const run = (await this.#runs()).find(({ id }) => replyId(id) === messageId)
    if (run === undefined) throw refusal("NoSuchWait", "This chat has no such reply.")
    const { name: by, roles } = this.#caller
    for (const wait of await this.#ownWaits(await this.#engine.get(run.id))) {
      const { approved, reason } = approvals.find(({ id }) => id === approvalId(run.id, wait)) ?? {}
      if (approved !== undefined)
        await this.#engine.answer(run.id, wait.path, { approved, ...(reason && { reason }) }, { by, roles })
    }
    return this.#follow(run.id, approvals.at(-1)?.toolCallId)
  }

  /** The newest first, so that none gets its turn because the one before it has been cancelled. */
  async stop(): Promise<void> {
    for (const run of await this.#runs()) if (!hasEnded(run)) await this.#engine.cancel(run.id)
  }

  /** The newest runs, newest first. */
  #runs(): Promise<ReadonlyArray<RunSummary>> {
    return this.#engine.list({ ...this.#where, limit: 2 * mostUnanswered })
  }

  async #requireRoom(unfinished: ReadonlyArray<RunSummary>): Promise<void> {
    const current = unfinished.at(-1)
    if (unfinished.length >= mostUnanswered)
      throw refusal("ChatConflict", `${mostUnanswered} messages are waiting for a reply already.`)
    // The message would wait for the approval, and `useChat` sends no approval while it waits for a reply.
    if (current?.status === "paused" && (await this.#ownWaits(await this.#engine.get(current.id))).length > 0)
      throw refusal("ChatConflict", "Answer the open approval before you send another message.")
  }

  /** The history, whose last reply has the id that it was streamed under, and the runs not in it, oldest first. */
  async #read(): Promise<{ past: ReadonlyArray<UIMessage>; unanswered: ReadonlyArray<RunSummary> }> {
    const { flow, thread, tenant } = this.#where
    const lastCompleted = (runs: ReadonlyArray<RunSummary>): string | undefined =>
      runs.find(({ status }) => status === "completed")?.id
    for (let runs = await this.#runs(); ;) {
      const completed = lastCompleted(runs)
      const carried = await this.#engine.thread(flow, thread, { tenant: tenant ?? undefined })
      runs = await this.#runs()
      // A run that completed between the reads would be shown twice, or not at all.
      if (lastCompleted(runs) !== completed) continue
      const past = uiMessages((carried[castOf(this.#setup.flow.graph).history] as Messages | undefined) ?? [])
      const last = past.at(-1)
      if (completed !== undefined && last?.role === "assistant") last.id = replyId(completed)
      const unanswered = runs.filter((run, index) => !hasEnded(run) || (index === 0 && run.status === "failed"))
      return { past, unanswered: unanswered.toReversed() }
    }
  }

  /** The confirmations of the assistant's tools that this user may give. Any other wait is for the inbox. */
  async #ownWaits({ id, waits }: Run): Promise<ReadonlyArray<Wait>> {
    const { confirms } = castOf(await this.#engine.flowOf(id))
    return waits.filter(
      ({ path, role }) =>
        confirms.has(patternOf(stepOfWait(path))) && (role === undefined || this.#caller.roles.includes(role))
    )
  }

  #follow(runId: string, shownUpTo?: string): Chunks {
    return (signal) => this.#chunks(runId, shownUpTo, signal)
  }

  /** They go on through pauses that wait for someone else, and end at one that waits for this user. */
  async *#chunks(runId: string, shownUpTo: string | undefined, signal: AbortSignal): AsyncGenerator<UIMessageChunk> {
    const engine = this.#engine
    const reply = new ChatReply(castOf(await engine.flowOf(runId)), shownUpTo)
    yield { type: "start", messageId: replyId(runId) }
    for await (const event of eventsUntil(engine.events(runId, { follow: true, values: true }), signal)) {
      yield* reply.take(event)
      if (event.type !== "run.paused") continue
      const run = await engine.get(runId)
      if (run.status !== "paused" || (await engine.journal(runId, { after: event.seq ?? 0 })).length > 0) continue
      const own = await this.#ownWaits(run)
      for (const wait of own.length > 0 ? own : run.waits) {
        const call = reply.callAt(splitLast(stepOfWait(wait.path))[0])
        if (call) yield* chunksOf(own.length > 0 ? approvalPart(call, approvalId(runId, wait)) : toolPart(call))
      }
      if (own.length > 0) return yield { type: "finish", finishReason: "tool-calls" }
    }
    const { status, error } = await engine.summary(runId)
    if (status === "completed") yield { type: "finish", finishReason: "stop" }
    else if (status === "cancelled") yield { type: "abort" }
    // The error's message may quote anything that the server knows.
    else yield { type: "error", errorText: `The reply failed (${error?._tag}).` }
  }
}
