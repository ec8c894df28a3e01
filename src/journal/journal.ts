import { type ByName, type Data, type Effects, mapValues, type Recorded } from "./entries.ts"
import type { Failure } from "./failure.ts"
import { armPath, isWithin, type Source, sourceAt, splitLast, splitSource, stepOfWait } from "./path.ts"
import { isList, type Keys, keysOf, Place, placeKinds, resetKeys, type Value, valueFrom, within } from "./place.ts"
import { noFacts, noteFact, type RunFacts } from "./run-facts.ts"
import { spend } from "./spending.ts"

/** Is told what entries do to places. */
export interface Listener {
  /** Outermost first. */
  begun?(place: Place): void
  /** Innermost first. */
  cut?(place: Place): void
  /** The wait at this path takes no answer any more. */
  closed?(wait: string): void
}

type Move = Recorded<
  "started" | "failed" | "chose" | "waiting" | "answered" | "escalated" | "recovering" | "completed" | "skipped"
>

/**
 * Where a run stands: the one fold over its entries. The interpreter goes on from it, and events, timelines, lineage,
 * forks and undoings are read from it. Unless it is `whole`, it lets go of the steps inside whatever has ended, so its
 * size is that of what is live in the run.
 */
export class Journal {
  readonly root: Place = new Place("", undefined, "run")
  readonly places: Map<string, Place> = new Map([["", this.root]])
  /** The questions that take an answer, in the order in which they were last asked. */
  readonly waits: Set<Place> = new Set()
  /** The steps whose own code has begun and not ended. */
  readonly inFlight: Set<Place> = new Set()
  readonly whole: boolean
  facts: RunFacts = noFacts()
  listener: Listener = {}
  /** Roughly how many characters of a snapshot it has let go of since this was last set to 0. */
  forgotten = 0

  constructor({ whole = false } = {}) {
    this.whole = whole
  }

  static whole(entries: Iterable<Recorded>): Journal {
    const journal = new Journal({ whole: true })
    for (const entry of entries) journal.apply(entry)
    return journal
  }

  /** A run is stored together with this entry. */
  get created(): Recorded<"created"> {
    return this.facts.created!
  }

  get nonce(): string {
    return (this.facts.forked ?? this.created).nonce
  }

  at(path: string): Place | undefined {
    return this.places.get(path)
  }

  /** The step that asks at a wait's path, if it takes an answer. */
  askingAt(wait: string): Place | undefined {
    const place = this.at(stepOfWait(wait))
    return place !== undefined && this.waits.has(place) ? place : undefined
  }

  /** Undefined only for a value that nothing can read any more. */
  valueAt(source: Source): Value | undefined {
    const { path, name } = splitSource(source)
    let value = this.at(path)?.own?.get(name) ?? this.#itemAt(path, name)
    for (let around = path; value === undefined && around !== ""; around = splitLast(around)[0]) {
      const place = this.at(around)
      value = place && valueFrom(place, source)
    }
    return value
  }

  /** The source of the value that this one stands for, through items, narrowings and corrections. */
  originalOf(source: Source | null | undefined): Source | undefined {
    let value = source ? this.valueAt(source) : undefined
    while (value && "replaces" in value && value.replaces) value = value.replaces
    return value?.source
  }

  #itemAt(path: string, name: string): Value | undefined {
    const [outer, last] = splitLast(path)
    const map = this.at(outer)?.started
    if (last.kind !== "index" || map?.as !== name) return undefined
    const [source, index, [over]] = [sourceAt(path, name), last.index!, Object.values(map.reads ?? {})]
    const array = over === undefined ? this.at(path)?.own?.get("") : this.valueAt(over.from)
    if (array === undefined || over === undefined) return array && { ...array, source }
    return ("parts" in array && isList(array.parts) && array.parts[index]) || { source, array, index }
  }

  apply(entry: Recorded): void {
    this.facts.seq = entry.seq
    if (entry.path === "") this.#applyToRun(entry)
    else if (entry.type === "given") this.#addValues(this.#placeAt(entry.path), entry.writes, entry.replaces)
    else if (entry.type === "item") this.#addValues(this.#placeAt(entry.path), { "": entry.text })
    else if (entry.type === "calling" || entry.type === "usage") spend(this.facts.spending, entry)
    else if (entry.type === "transcript") this.#noteTranscript(entry)
    else if (entry.type !== "note" && entry.type !== "streamed") this.#move(this.#placeAt(entry.path), entry as Move)
    const place = this.whole ? this.at(entry.path) : undefined
    if (place !== undefined) (place.entries ??= []).push(entry)
  }

  #noteTranscript({ path, text }: Recorded<"transcript">): void {
    const place = this.at(path)
    if (place?.chosen) place.parent!.transcript = text
  }

  #applyToRun(entry: Recorded): void {
    noteFact(this.facts, entry)
    if (entry.type === "created") this.#addValues(this.root, entry.input)
    if (entry.type === "carried") this.#addValues(this.root, entry.writes)
    if (entry.type === "rollback" || entry.type === "ended") this.#stopRun(entry)
    if (entry.type === "ended") this.root.keys = this.#keysSet(entry.sets, new Map())
    // Any orderly stop has an entry, and that has cleared the set.
    if (entry.type === "active") for (const place of this.inFlight) (place.crashes ??= []).push(entry.seq)
    if (entry === this.facts.status) this.inFlight.clear()
  }

  #stopRun({ time, failure }: Recorded<"rollback" | "ended">): void {
    this.#cutInside(this.root, time, failure)
    for (const place of this.waits) this.#close(place)
  }

  #move(place: Place, entry: Move): void {
    this.#begin(place, entry)
    for (let each: Place | undefined = place; each !== undefined; each = each.parent) each.wakeAt = undefined
    this.inFlight.delete(place)
    switch (entry.type) {
      case "started":
        place.kind = entry.kind
        place.started = entry
        place.recovering = undefined
        if (placeKinds[entry.kind].is === "code") this.inFlight.add(place)
        if (entry.undoable) this.#owe(place, entry)
        return
      case "chose":
        place.chose = entry
        return this.#closeWithin(place)
      case "waiting":
        place.waiting = entry
        if (place.kind === "sleep") return
        this.waits.delete(place)
        this.waits.add(place)
        return this.#markIrregular(place)
      case "answered":
        place.answered = entry
        return
      case "failed":
        ;(place.failures ??= []).push(entry)
        this.#close(place)
        this.#cutInside(place, entry.time, entry.failure)
        // Nothing around an undoing or a notice fails with it, so no later entry would end it.
        if (entry.retryAt === undefined && (place.kind === "undo" || place.kind === "notify"))
          this.#cut(place, entry.time, entry.failure)
        return
      case "escalated":
      case "recovering":
        if (entry.type === "escalated") place.escalated = entry
        else place.recovering = entry
        if (entry.type === "recovering") this.#closeWithin(place)
        this.#markIrregular(place)
        return this.#cutInside(place, entry.time, entry.failure)
      case "completed":
      case "skipped":
        return this.#end(place, entry)
    }
  }

  #end(place: Place, entry: Recorded<"completed" | "skipped">): void {
    if (place.side === "undo" && place.parent?.isOwed) this.#addOwed(place.parent, -1)
    place.end = entry
    place.holder?.open?.delete(place)
    if (entry.type === "completed" && entry.via === "person") this.#closeWithin(place)
    else this.#close(place)
    this.#cutInside(place, entry.time, undefined)
    if (entry.writes !== undefined) this.#addValues(place, entry.writes)
    if (entry.gathered !== undefined) this.#addGathered(place, entry)
    const inner = place.children === undefined || entry.type === "skipped" ? new Map() : this.#keysInside(place)
    place.keys = this.#keysSet(entry.sets, inner)
    place.sources = undefined
    if (!this.whole) this.#forgetFailures(place)
    this.#prune(place)
  }

  #keysInside(place: Place): Keys {
    if (place.kind === "item") return keysOf(place)
    const { kind, steps, chose } = place
    const keys: Keys = place.keys ?? new Map()
    if (!placeKinds[kind].shares) return keys
    if (kind === "loop") return keysOf(steps.at(-1) ?? place, resetKeys(place, keys))
    const winner = kind === "race" ? armPath(place.path, chose?.arm ?? "") : undefined
    for (const arm of steps) if ((winner ?? arm.path) === arm.path) keysOf(arm, keys)
    return keys
  }

  #keysSet(sets: Effects["sets"], keys: Keys): Keys {
    for (const key in sets) keys.set(key, (sets[key] && this.valueAt(sets[key])) || null)
    return keys
  }

  #addValues(place: Place, writes: ByName<Data>, replaces?: ByName<Source>): void {
    const own = (place.own ??= new Map())
    for (const name in writes) {
      const replaced = replaces?.[name] === undefined ? undefined : this.valueAt(replaces[name])
      own.set(name, { source: sourceAt(place.path, name), data: writes[name]!, replaces: replaced })
    }
  }

  /** In the order of the entry, in which a part comes before what holds it. */
  #addGathered(place: Place, { gathered = {}, hashes }: Effects): void {
    const find = (source: Source | null): Value | null => (source && this.valueAt(source)) || null
    for (const [name, sources] of Object.entries(gathered)) {
      const parts = isList(sources) ? sources.map(find) : (mapValues(sources, find) as ByName<Value>)
      ;(place.own ??= new Map()).set(name, { source: sourceAt(place.path, name), parts, hash: hashes?.[name] })
    }
  }

  #owe(place: Place, { reads = {} }: Recorded<"started">): void {
    if (place.inputs === undefined) this.#addOwed(place, 1)
    place.inputs = new Map()
    for (const [name, { from }] of Object.entries(reads)) {
      const value = this.valueAt(from)
      if (value !== undefined) place.inputs.set(name, value)
    }
  }

  #addOwed(place: Place, count: number): void {
    for (let each: Place | undefined = place; each !== undefined; each = each.parent) each.owes += count
  }

  #markIrregular(place: Place): void {
    for (let each: Place | undefined = place; each !== undefined; each = each.parent) each.irregular = true
  }

  #close(place: Place): void {
    if (this.waits.delete(place)) this.listener.closed?.(place.waiting!.wait)
  }

  #closeWithin(place: Place): void {
    if (this.waits.size > 0) for (const inner of within(place, ({ irregular }) => irregular)) this.#close(inner)
  }

  #placeAt(path: string): Place {
    const known = this.places.get(path)
    if (known !== undefined) return known
    const [outer, last] = splitLast(path)
    // `agent/call[0]/tool` is a step of `agent`, since there is no map or loop at `agent/call`.
    const around = this.places.get(outer)
    const container = last.kind === "name" && around === undefined ? splitLast(outer) : undefined
    const chosen = container?.[1].kind === "index" && !this.places.has(container[0])
    const parent = around ?? this.#placeAt(chosen ? splitLast(container[0])[0] : outer)
    const place =
      last.kind === "side"
        ? new Place(path, parent, "node", { side: last.side })
        : last.kind === "index"
          ? new Place(path, parent, parent.kind === "loop" ? "round" : "item", { index: last.index })
          : new Place(path, parent, placeKinds[parent.kind].parts ?? "node", { chosen })
    if (place.kind === "round") this.#nextRound(parent)
    // Most places have one child or none, and an array that is pushed to takes room for 17.
    if (parent.children === undefined) parent.children = [place]
    else parent.children.push(place)
    this.places.set(path, place)
    return place
  }

  #nextRound(loop: Place): void {
    const round = loop.children?.at(-1)
    if (round === undefined) return
    loop.keys = keysOf(round, resetKeys(loop, loop.keys ?? new Map()))
    loop.sources = undefined
    loop.open?.delete(round)
    if (round.owes > 0) this.#prune(round)
    else if (!this.whole) this.#forget(loop.children!.pop()!)
  }

  /** Of what is inside an ended place, only undoings need anything, and a program what a person said of its step. A program's first step says what its others are. */
  #prune(place: Place): void {
    if (this.whole || place.children === undefined) return
    const needed = (child: Place, at: number): boolean =>
      child.owes > 0 ||
      (child.side === "undo" && place.inputs !== undefined) ||
      (child.side === "confirm" && place.chosen) ||
      (place.owes > 0 && child.chosen && at === 0)
    const { children } = place
    place.children = children.filter(needed)
    children.forEach((child, at) => needed(child, at) || this.#forget(child))
  }

  /** A node that polls by its retries may have thousands. */
  #forgetFailures(place: Place): void {
    this.forgotten += 1000 * (place.failures?.length ?? 0)
    place.failures = undefined
  }

  #forget(place: Place): void {
    this.forgotten += 300
    this.#forgetFailures(place)
    this.places.delete(place.path)
    this.inFlight.delete(place)
    this.#close(place)
    if (place.children !== undefined) for (const child of place.children) this.#forget(child)
  }

  #begin(place: Place, entry: Recorded): void {
    const { holder } = place
    if (holder === undefined || holder.open?.has(place)) return
    this.#begin(holder, entry)
    ;(holder.open ??= new Set()).add(place)
    // A fallback that is a flow runs no code of its own.
    if (place.side === undefined) this.inFlight.delete(holder)
    place.first ||= entry.seq
    place.since = entry.time
    place.cut = undefined
    this.listener.begun?.(place)
  }

  #cutInside(around: Place, time: number, failure: Failure | undefined): void {
    if (around.open === undefined || around.open.size === 0) return
    for (const place of around.open) {
      this.#cutInside(place, time, failure)
      const own = place.failed?.retryAt === undefined ? place.failed?.failure : undefined
      this.#cut(place, time, failure !== undefined && isWithin(failure.path, place.path) ? failure : own)
    }
  }

  #cut(place: Place, time: number, failure: Failure | undefined): void {
    place.holder?.open?.delete(place)
    place.cut = { time, failure }
    this.inFlight.delete(place)
    this.listener.cut?.(place)
  }
}
