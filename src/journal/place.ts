import type { ByName, Data, Recorded, Stored } from "./entries.ts"
import type { NodeKind, WaitKind } from "./events.ts"
import type { Failure } from "./failure.ts"
import { type Side, sidePath, type Source } from "./path.ts"

/** A step, or a part of a container: an arm, a map's item or a loop's round. */
export type PlaceKind = NodeKind | "run" | "arm" | "item" | "round"

interface Traits {
  /** It calls a user's function, waits, holds steps, or is a part of a container. */
  readonly is: "code" | "wait" | "steps" | "container" | "part"
  /** What the places directly in it are. */
  readonly parts?: PlaceKind
  /** The keys that its steps write are those of the block around it too. */
  readonly shares?: true
}

/** Every kind of place. Whatever tells kinds apart has such a table, so that a new kind fails to compile there. */
export const placeKinds: Readonly<Record<PlaceKind, Traits>> = {
  run: { is: "steps" },
  node: { is: "code" },
  spawn: { is: "code" },
  fallback: { is: "code" },
  undo: { is: "code" },
  notify: { is: "code" },
  subflow: { is: "steps" },
  program: { is: "steps" },
  approval: { is: "wait" },
  signal: { is: "wait" },
  confirm: { is: "wait" },
  escalation: { is: "wait" },
  sleep: { is: "wait" },
  branch: { is: "container", parts: "arm", shares: true },
  parallel: { is: "container", parts: "arm", shares: true },
  race: { is: "container", parts: "arm", shares: true },
  loop: { is: "container", parts: "round", shares: true },
  map: { is: "container", parts: "item" },
  arm: { is: "part" },
  item: { is: "part" },
  round: { is: "part" }
}

export const isWaitKind = (kind: PlaceKind): kind is WaitKind => placeKinds[kind].is === "wait"

/** A value in a journal: data, parts that a container put together, or one element of an array. */
export type Value = { readonly source: Source } & (
  | { readonly data: Data; readonly replaces?: Value | undefined }
  | { readonly parts: ReadonlyArray<Value | null> | ByName<Value>; readonly hash?: string | undefined }
  | { readonly array: Value; readonly index: number }
)

export const isList = <A>(parts: ReadonlyArray<A> | ByName<A>): parts is ReadonlyArray<A> => Array.isArray(parts)

/** What steps have done to a context. Null has made a key absent. */
export type Keys = Map<string, Value | null>

/** All that a journal knows of one path. */
export class Place {
  readonly path: string
  readonly parent: Place | undefined
  /** Set for a step that keyflow added beside its parent. */
  readonly side: Side | undefined
  /** Set for an item or a round. */
  readonly index: number | undefined
  /** It is a step of a program, which chose what it reads. */
  readonly chosen: boolean
  kind: PlaceKind
  /** In the order in which they appeared. Those that no longer matter are gone, unless the journal is `whole`. */
  children: Array<Place> | undefined
  /** The children that have begun and not ended. */
  open: Set<Place> | undefined
  /** The `seq` at which it began, or 0. Rollbacks go by this, latest first. */
  first = 0
  /** When it last began. */
  since = 0
  started: Recorded<"started"> | undefined
  failures: Array<Recorded<"failed">> | undefined
  /** The `seq` at which each crash with this step in flight came to light. */
  crashes: Array<number> | undefined
  chose: Recorded<"chose"> | undefined
  waiting: Recorded<"waiting"> | undefined
  answered: Recorded<"answered"> | undefined
  escalated: Recorded<"escalated"> | undefined
  recovering: Recorded<"recovering"> | undefined
  end: Recorded<"completed" | "skipped"> | undefined
  /** It stopped with no entry of its own: with this failure, or else it was interrupted. */
  cut: { readonly time: number; readonly failure: Failure | undefined } | undefined
  /** The values that were made here, by name. */
  own: Map<string, Value> | undefined
  /** Once it has ended, what it left in its context. For a loop, that of the rounds before the last. */
  keys: Keys | undefined
  /** What an undoable step read, which its undoing gets. */
  inputs: Map<string, Value> | undefined
  /** A program's latest model call, as changes to which the next is stored. */
  transcript: Stored | undefined
  /** How many steps in it, itself included, are still to be undone if the run fails. */
  owes = 0
  /** A failure in it was covered up, or a person was asked. Such work is not cached. */
  irregular = false
  /** Its own entries, only in a `whole` journal. */
  entries: Array<Recorded> | undefined
  /** Remembered by `wakeTime` and `valueFrom`, until something happens in it. */
  wakeAt: number | undefined
  sources: Map<Source, Value> | undefined

  constructor(path: string, parent: Place | undefined, kind: PlaceKind, where: Where = {}) {
    this.path = path
    this.parent = parent
    this.kind = kind
    this.side = where.side
    this.index = where.index
    this.chosen = where.chosen ?? false
  }

  get isOpen(): boolean {
    return this.holder?.open?.has(this) ?? false
  }

  /** The place that is open while this one is. An undoing comes after its node, and so opens nothing around it. */
  get holder(): Place | undefined {
    let holder = this.parent
    if (this.side === "undo") while (holder?.parent !== undefined) holder = holder.parent
    return holder
  }

  beside(side: Side): Place | undefined {
    return this.children?.findLast((child) => child.side === side)
  }

  /** The steps, arms, items or rounds in it that have begun. */
  get steps(): ReadonlyArray<Place> {
    return this.children?.filter((child) => child.side === undefined && child.first > 0) ?? []
  }

  /** Its own work has begun, and has not been undone. */
  get isOwed(): boolean {
    return this.inputs !== undefined && this.beside("undo")?.end === undefined
  }

  /** The failure of its latest attempt, unless another has started since. */
  get failed(): Recorded<"failed"> | undefined {
    const last = this.failures?.at(-1)
    return last !== undefined && last.seq > (this.started?.seq ?? 0) ? last : undefined
  }
}

export interface Where {
  readonly side?: Side | undefined
  readonly index?: number | undefined
  readonly chosen?: boolean | undefined
}

export const isPart = ({ kind }: Place): boolean => placeKinds[kind].is === "part"

export const isStep = (place: Place): place is Place & { kind: NodeKind } => place.kind !== "run" && !isPart(place)

/** The place and all within it, outermost first. `enter` says where to look. */
export function* within(place: Place, enter: (place: Place) => boolean = () => true): Generator<Place> {
  yield place
  for (const child of place.children ?? []) if (enter(child)) yield* within(child, enter)
}

/** The steps in a place that are still to be undone, latest first. */
export const owedIn = (place: Place): ReadonlyArray<Place> =>
  Array.from(within(place, ({ owes }) => owes > 0))
    .filter(({ isOwed }) => isOwed)
    .toSorted((a, b) => b.first - a.first)

/** The failure that a step has given up with, unless something around it has been tried again since. */
export const finalFailure = (place: Place | undefined, since: number): Recorded<"failed"> | undefined => {
  const last = place?.failures?.at(-1)
  return last !== undefined && last.retryAt === undefined && last.seq > since ? last : undefined
}

/** A step that is in flight at this many crashes is suspected of causing them. */
export const mostCrashes = 3

/** Since a person last had a say. */
export const crashesOf = (place: Place | undefined): number =>
  place?.crashes?.filter((seq) => seq > (place.escalated?.seq ?? 0)).length ?? 0

const ownWakeTime = (place: Place): number => {
  const { waiting, failed, open } = place
  if (failed?.retryAt !== undefined) return failed.retryAt
  // With nothing open in it, a step is at work, and so is a part that is being undone.
  if (waiting === undefined || failed !== undefined)
    return open?.size || (isPart(place) && place.recovering === undefined) ? Infinity : -Infinity
  const reminded = place.beside("reminder")?.path === sidePath(waiting.wait, "reminder")
  return Math.min(waiting.until ?? Infinity, reminded ? Infinity : (waiting.remindAt ?? Infinity))
}

/** When a timer next moves an open place in which everything waits. */
export const wakeTime = (place: Place): number => {
  if (place.wakeAt === undefined) {
    place.wakeAt = ownWakeTime(place)
    for (const child of place.open ?? []) place.wakeAt = Math.min(place.wakeAt, wakeTime(child))
  }
  return place.wakeAt
}

/** Applies to `keys` what the steps of a flow, arm, item or round have left, up to the step `stop`. */
export const keysOf = (block: Place, keys: Keys = new Map(), stop?: Place): Keys => {
  for (const step of block.children ?? []) {
    if (step === stop) break
    if (step.side === undefined && step.end !== undefined) step.keys?.forEach((value, key) => keys.set(key, value))
  }
  return keys
}

/** Makes absent the keys that a loop does not take from one round to the next. */
export const resetKeys = (loop: Place, keys: Keys): Keys => {
  for (const key of loop.started?.resets ?? []) keys.set(key, null)
  return keys
}

/** A value that an ended place still holds, though the step that made it may be gone. */
export const valueFrom = (place: Place, source: Source): Value | undefined => {
  if (place.sources === undefined) {
    const sources = (place.sources = new Map<Source, Value>())
    const add = (value: Value | null): void => {
      if (value === null || sources.has(value.source)) return
      sources.set(value.source, value)
      if ("parts" in value) Object.values(value.parts).forEach(add)
    }
    place.keys?.forEach(add)
  }
  return place.sources.get(source)
}
