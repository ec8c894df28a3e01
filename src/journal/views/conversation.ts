// A model's calls as its journal has them, with the tool calls in between.
import type { ErrorInfo } from "../../graph/error-info.ts"
import type { Values } from "../../graph/graph.ts"
import type { Usage } from "../../graph/usage.ts"
import { describeError } from "../failure.ts"
import { givenName } from "../path.ts"
import type { Place, Value } from "../place.ts"
import { mostBytes, type StepDetail, valuesAt } from "./detail.ts"
import { isTurn } from "./lineage.ts"
import { callsAt, callsModel, type GrowingTimeline, type TimelineStep, triesAt } from "./timeline.ts"
import { type CutValue, cutOf, readsAt, ShownValues, type TextLookup, transcriptsAt } from "./values.ts"

/** What one call sent and got. A long text in it is a `CutValue`. */
export interface Transcript {
  readonly model?: string
  readonly system?: unknown
  readonly messages?: ReadonlyArray<Values>
  readonly reply?: unknown
  readonly finishReason?: string
}

/** One call of a model. */
export interface ModelExchange {
  readonly attempt: number
  readonly usage?: Usage
  /** Absent while the call is in flight, or if a crash cut it off. */
  readonly transcript?: Transcript | CutValue
  /** How many messages it sent first that the call before had sent too. They are left out of `transcript`. */
  readonly repeated: number
  /** Why its attempt failed, such as for a reply that did not fit. */
  readonly error?: ErrorInfo
}

/** A step that called a model has `exchanges`. The reads of a tool are its arguments. */
export interface ConversationStep
  extends Pick<StepDetail, "reads" | "writes" | "error">, Pick<TimelineStep, "path" | "status"> {
  readonly isTool: boolean
  readonly exchanges?: ReadonlyArray<ModelExchange>
  readonly confirmed?: TimelineStep["answered"]
  /** The arguments that whoever confirmed it gave in place of the model's. */
  readonly corrected: ReadonlyArray<string>
}

export interface Conversation {
  readonly steps: ReadonlyArray<ConversationStep>
}

/** The transcripts of one conversation, each without what it repeats of the one before. */
const transcriptReader = (shown: ShownValues): ((value: Value) => Pick<ModelExchange, "transcript" | "repeated">) => {
  let before: { system?: string | undefined; messages: ReadonlyArray<string> } = { messages: [] }
  return (value) => {
    const text = shown.textOf(value)
    if (text === undefined) return { transcript: shown.show(value) as CutValue, repeated: 0 }
    const { system, messages = [], ...rest }: Transcript = JSON.parse(text)
    const own = { system: JSON.stringify(system), messages: messages.map((message) => JSON.stringify(message)) }
    const differs = own.messages.findIndex((message, at) => message !== before.messages[at])
    const repeated = own.system !== before.system ? 0 : differs === -1 ? messages.length : differs
    before = own
    const added = JSON.stringify({ ...rest, ...(repeated === 0 && { system }), messages: messages.slice(repeated) })
    const cutLong = (_: string, part: unknown): unknown =>
      typeof part === "string" && part.length > mostBytes ? cutOf(value.source, part) : part
    return { transcript: JSON.parse(added, cutLong), repeated }
  }
}

/** The calls of a node, or the calls and tools of an agent. Undefined if the run has no step at that path. */
export const conversationOf = (
  timeline: GrowingTimeline,
  path: string,
  texts?: TextLookup
): Conversation | undefined => {
  const { journal } = timeline
  const place = path === "" ? undefined : journal.at(path)
  const shown = new ShownValues(journal, { texts, mostBytes })
  const read = transcriptReader(shown)

  const exchangesAt = (step: Place): ReadonlyArray<ModelExchange> => {
    const [calls, transcripts] = [callsAt(step), transcriptsAt(step)]
    // An attempt that a crash cut off is made again under its number, and only the later one has a transcript.
    const usageOf = (attempt: number): Usage | undefined => calls.findLast((call) => call.attempt === attempt)?.usage
    return triesAt(step).flatMap(({ started, failed }, at, tries) => {
      const [{ attempt, seq }, next] = [started, tries[at + 1]?.started]
      const own = transcripts.filter((each) => each.seq > seq && each.seq < (next?.seq ?? Infinity))
      const usage = next?.attempt === attempt && own.length === 0 ? undefined : usageOf(attempt)
      const facts = {
        attempt,
        ...(usage && { usage }),
        ...(failed && { error: describeError(failed.failure.error, failed.failure.path) })
      }
      return own.length === 0 ? [{ ...facts, repeated: 0 }] : own.map((value) => ({ ...facts, ...read(value) }))
    })
  }

  const describe = (step: Place): ConversationStep => {
    const confirmation = step.beside("confirm")
    const isModel = step === place || callsModel(step)
    return {
      path: step.path,
      status: timeline.stepAt(step).status,
      ...valuesAt(journal, step, shown),
      isTool: step !== place && !isTurn(step),
      corrected: readsAt(step).flatMap(({ name }) => (step.own?.has(givenName(name, "person")) ? [name] : [])),
      ...(isModel && { exchanges: exchangesAt(step) }),
      ...(confirmation?.end && { confirmed: timeline.stepAt(confirmation).answered })
    }
  }
  return place && { steps: (place.kind === "program" ? place.steps : [place]).map(describe) }
}
