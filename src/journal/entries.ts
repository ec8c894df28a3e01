// What a journal holds. A store keeps these as JSON, so a change here is a change of the store's format.
import type { Charge } from "../graph/model-work.ts"
import type { Budget, Usage } from "../graph/usage.ts"
import type { Cell } from "../values/cell.ts"
import type { NodeKind, Completion } from "./events.ts"
import type { Failure } from "./failure.ts"
import type { Source } from "./path.ts"

/** A long JSON text, which is kept apart from the journal and read when it is needed. */
export interface TextRef {
  readonly id: string
  readonly length: number
  readonly fingerprint: string
  /** How many characters must be read to rebuild it, since it may be kept as changes to other texts. */
  readonly cost: number
}

/** A value as a store holds it: its JSON text, or where that is. */
export type Stored = string | TextRef

/** A journal that is never stored holds the cells themselves, and so makes no text. */
export type Data = Stored | Cell

export type ByName<A> = Readonly<Record<string, A>>

/**
 * What a step read, by its own names. `key` is given where the context's name for it differs, and `hash` unless
 * the journal holds that very text at `from`.
 */
export type ReadTrail = ByName<{ readonly key?: string; readonly hash?: string; readonly from: Source }>

/** The parts of an array that a map collected, or of an object that a parallel partitioned. Null is a hole. */
export type Gathered = ReadonlyArray<Source | null> | ByName<Source>

/** What a step's end does to the context around it. */
export interface Effects {
  /** The values that this step itself made. Those of steps inside it are in their own entries. */
  readonly writes?: ByName<Data>
  /** The signatures of the schemas that checked `writes`. A value is checked again only under another. */
  readonly schemas?: ByName<string>
  readonly gathered?: ByName<Gathered>
  /** The fingerprints of `gathered`. */
  readonly hashes?: ByName<string>
  /** By context key; null makes it absent. A branch, parallel, race or loop also leaves what its steps have set. */
  readonly sets?: ByName<Source | null>
}

/** A fact about the step, item or arm at `path`. */
export type StepEntry = { readonly path: string } & (
  | {
      readonly type: "started"
      readonly kind: NodeKind
      readonly attempt: number
      readonly reads?: ReadTrail
      /** The step has a `compensate`. */
      readonly undoable?: true
      /** The step sends or writes outside. */
      readonly sends?: true
      /** It is suspected of causing crashes, and no other suspect runs beside it. */
      readonly alone?: true
      /** In a fork, the nonce of the run that began this undoable step. */
      readonly origin?: string
      /** A map's key for its item. */
      readonly as?: string
      /** How many items a map has, unless they are streamed to it. */
      readonly count?: number
      /** The keys that a loop makes absent before each round. */
      readonly resets?: ReadonlyArray<string>
    }
  /**
   * Values for the step's reads that no step wrote: a model chose them, a person corrected them, or a subflow's
   * schemas narrowed them. `replaces` has the sources of those that they stand in for.
   */
  | { readonly type: "given"; readonly writes: ByName<Data>; readonly replaces?: ByName<Source> }
  /** `retryAt` is absent when no attempt follows. */
  | { readonly type: "failed"; readonly attempt: number; readonly failure: Failure; readonly retryAt?: number }
  /** A model call is about to be made, and may use this much. With no `usage` after it, that is what it is charged. */
  | { readonly type: "calling"; readonly attempt: number; readonly held: Charge }
  | { readonly type: "usage"; readonly attempt: number; readonly usage: Usage; readonly charged: Charge }
  /** What a model call sent and got. */
  | { readonly type: "transcript"; readonly attempt: number; readonly text: Stored }
  | { readonly type: "note"; readonly message: string }
  /** The attempt emits chunks. They are kept only briefly, so this tells a lost text from none. A model has its transcript. */
  | { readonly type: "streamed" }
  /** A streaming map has been handed this item. `path` is the item's. */
  | { readonly type: "item"; readonly text: Data }
  /** The arm that a branch took, null for `otherwise`, or that won a race. */
  | { readonly type: "chose"; readonly arm: string | null }
  /**
   * A wait is open at `wait`, which is `path` unless it is being asked again. `until` is its end or deadline, and
   * `schemas` are the signatures of its answer's fields.
   */
  | {
      readonly type: "waiting"
      readonly wait: string
      readonly until?: number
      readonly remindAt?: number
      readonly schemas?: ByName<string>
    }
  /** `refusal` is an answer that said no, and so became no writes. */
  | {
      readonly type: "answered"
      readonly wait: string
      readonly by?: string
      readonly at: number
      readonly refusal?: ByName<Stored>
    }
  /** A person is asked what to do, at `path:escalation[index]`. */
  | { readonly type: "escalated"; readonly index: number; readonly failure: Failure }
  /** It is given up: it is being undone, and then its fallback or skip applies. */
  | { readonly type: "recovering"; readonly by: "fallback" | "skip"; readonly failure: Failure }
  | ({ readonly type: "skipped"; readonly failure?: Failure } & Effects)
  /** `leaves` marks a container in which the flow came to an `arm.end()`. */
  | ({ readonly type: "completed"; readonly leaves?: true } & Pick<Completion, "via" | "items" | "rounds"> & Effects)
)

export interface TraceLink {
  readonly traceId: string
  readonly spanId: string
  readonly sampled: boolean
}

/** A fact about the run as a whole. */
export type RunEntry = { readonly path: "" } & (
  | {
      readonly type: "created"
      readonly input: ByName<Data>
      readonly schemas?: ByName<string>
      /** Of the flow's structure and schemas. A run is compared with its flow only when that differs. */
      readonly signature?: string
      /** The text of the definition that the run's flow was made from, if it was. */
      readonly definition?: string | undefined
      /** Who started it, and the tools that they may use. */
      readonly by?: string | undefined
      readonly tools?: ReadonlyArray<string> | undefined
      /** Goes into fingerprints. */
      readonly salt: string
      /** Goes into idempotency keys. */
      readonly nonce: string
      /** The span that started the run. */
      readonly trace?: TraceLink | undefined
    }
  /** What the run's thread carried when its turn came. */
  | { readonly type: "carried"; readonly writes: ByName<Stored>; readonly schemas: ByName<string> }
  /** Every entry before this one was copied from the run `from`, which it left before the step `at`. */
  | { readonly type: "forked"; readonly from: string; readonly at: string; readonly nonce: string }
  /** The run was moved to another version of its flow. */
  | {
      readonly type: "upgraded"
      readonly from: number
      readonly to: number
      readonly signature: string
      readonly definition?: string
    }
  /**
   * An engine takes the run up, for the first time too. One of the last three ends that, or a crash does. It has a
   * `signature` if the flow has changed.
   */
  | { readonly type: "active"; readonly trace?: TraceLink; readonly signature?: string }
  /** A failed run is tried again: no failure before this counts. */
  | { readonly type: "reopened" }
  /** From here on the run has this budget. */
  | { readonly type: "budget"; readonly budget: Budget }
  /** From here on the run only undoes. */
  | { readonly type: "rollback"; readonly failure: Failure }
  | { readonly type: "paused"; readonly wakeAt?: number }
  | { readonly type: "suspended" }
  | {
      readonly type: "ended"
      readonly status: "completed" | "failed" | "cancelled"
      readonly failure?: Failure
      readonly sets?: Effects["sets"]
    }
)

export type Entry = StepEntry | RunEntry

/** An entry, with its place in the journal (from 1, rising) and its time. */
export type Recorded<Type extends Entry["type"] = Entry["type"]> = Extract<Entry, { readonly type: Type }> & {
  readonly seq: number
  readonly time: number
}

export const isRef = (data: Data): data is TextRef => typeof data === "object" && "id" in data

export const mapValues = <A, B>(record: ByName<A>, change: (value: A, name: string) => B): Record<string, B> =>
  Object.fromEntries(Object.keys(record).map((name) => [name, change(record[name]!, name)]))

/** The same entry, with each value that it holds replaced. */
export const mapData = <E extends Entry>(entry: E, change: (data: Data) => Data): E => {
  if ("text" in entry) return { ...entry, text: change(entry.text) }
  const field = (["input", "writes", "refusal"] as const).find((name) => name in entry)
  return field === undefined
    ? entry
    : { ...entry, [field]: mapValues(Reflect.get(entry, field) as ByName<Data>, change) }
}

export const refsIn = (entries: Iterable<Entry>): ReadonlyArray<TextRef> => {
  const refs: Array<TextRef> = []
  for (const entry of entries) mapData(entry, (data) => (isRef(data) && refs.push(data), data))
  return refs
}
