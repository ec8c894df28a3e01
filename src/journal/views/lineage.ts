import type { Recorded } from "../entries.ts"
import type { Completion } from "../events.ts"
import { Journal } from "../journal.ts"
import { givenName, parsePath, pathFrom, readOfGiven, type Source, sourceAt, splitSource } from "../path.ts"
import { isList, keysOf, type Place, type PlaceKind, type Value } from "../place.ts"
import { fingerprintOf } from "../texts.ts"
import { keysAt, producerOf, writerOf } from "./context.ts"
import { readsAt, type ShowOptions, ShownValues, writesAt } from "./values.ts"

/** One value, or one branch's choice of an arm, and what it was made from. */
export interface Origin {
  readonly id: Source
  /** The path of the step that made it; empty for the run's input. */
  readonly writer: string
  readonly kind: PlaceKind
  /**
   * A step or the input wrote it, a thread carried it, a map or partition gathered it, it is an item of a map or was
   * streamed to one, a model chose it for a tool, a person corrected it, or a subflow narrowed it to its own fields.
   * What is `decided` is no value, but the arm that a branch took.
   */
  readonly how:
    | "written"
    | "carried"
    | "gathered"
    | "item"
    | "streamed"
    | "chosen"
    | "corrected"
    | "narrowed"
    | "decided"
  /** The arm's name, for a choice. */
  readonly arm?: string
  /** The path of the node that streamed it. */
  readonly producer?: string
  readonly fingerprint: string
  /** In JSON form, only with the option `values`. */
  readonly value?: unknown
  readonly via?: Completion["via"]
  /** Who gave it, if it is an answer. */
  readonly by?: string
  /** Each `id` is that of another origin. */
  readonly inputs: ReadonlyArray<{ readonly key: string; readonly id: Source }>
  /** How many items of a gathered array the option `items` left out of `inputs`. */
  readonly folded?: number
  /** How many of a map's items failed, and so are not in what it gathered. */
  readonly skipped?: number
}

/** The first origin is the key's own. The list is flat, as a long loop makes a chain of any depth. */
export interface Lineage {
  readonly key: string
  readonly origins: ReadonlyArray<Origin>
  /** The paths of the steps that read this very value, and not merely an equal one. */
  readonly readers: ReadonlyArray<string>
}

export interface LineageOptions extends ShowOptions {
  /** Takes the key as the step at this path saw it. */
  readonly at?: string | undefined
  /** Takes the key as the step at this path wrote it, even if it was replaced later. The empty path is the input. It comes before `at`. */
  readonly writtenBy?: string | undefined
  /** How many items of a map to follow. All by default. */
  readonly items?: number | undefined
  readonly values?: boolean | undefined
}

type Inputs = Origin["inputs"]

const writeOf = (place: Place | undefined, key: string): Value | undefined =>
  place && writesAt(place).find(([written]) => written === key)?.[1]

const sourceOf = (journal: Journal, key: string, { at, writtenBy }: LineageOptions): Source | undefined => {
  if (writtenBy === "") return journal.root.own?.get(key)?.source
  if (writtenBy !== undefined) return writeOf(journal.at(writtenBy), key)?.source
  const place = journal.at(at ?? "")
  const seen =
    readsAt(place).find((read) => read.key === key)?.from ?? (place && keysAt(journal, place).get(key)?.source)
  if (seen !== undefined || at !== undefined) return seen
  const writers = Array.from(journal.places.values().filter((each) => writeOf(each, key) !== undefined))
  return writeOf(writers.toSorted((a, b) => b.end!.seq - a.end!.seq)[0], key)?.source
}

/** No key has this name. */
const choiceName = ":arm"

const reads = (place: Place | undefined): Inputs =>
  readsAt(producerOf(place) ?? place).map(({ key, from }) => ({ key, id: from }))

/** The nearest branch without whose choice a place would not have run. */
const choiceAround = (place: Place | undefined): Inputs => {
  let branch = place?.parent
  while (branch !== undefined && branch.kind !== "branch") branch = branch.parent
  return branch === undefined ? [] : [{ key: branch.path, id: sourceAt(branch.path, choiceName) }]
}

/** Whether a program's step is a call of its own model, which is its working and no result. */
export const isTurn = ({ path }: Place): boolean => {
  const word = parsePath(path).at(-3)
  return word?.kind === "name" && word.name === "turn"
}

/** What a program's tools had given it by the entry `seq`, each under its path from the program. */
const resultsIn = (program: Place | undefined, seq = Infinity): Inputs =>
  (program?.steps ?? [])
    .filter((step) => step.chosen && (step.end?.seq ?? Infinity) < seq && !isTurn(step))
    .flatMap((step) =>
      writesAt(step).map(([key, { source }]) => ({
        key: `${pathFrom(program!.path, step.path)}.${key}`,
        id: source
      }))
    )

/** What the arm that won a race came back with. */
const winnings = (race: Place): Inputs =>
  race.steps
    .filter(({ end }) => end === undefined)
    .flatMap((arm) => Array.from(keysOf(arm)).flatMap(([key, value]) => (value ? [{ key, id: value.source }] : [])))

type Derivation = Pick<Origin, "how" | "inputs"> & {
  readonly [Detail in "by" | "producer" | "arm"]?: string | undefined
} & Pick<Origin, "folded" | "skipped">

const gathering = (place: Place, { parts }: Extract<Value, { readonly parts: unknown }>, items: number): Derivation => {
  const all = Object.entries(parts).flatMap(([key, part]) =>
    part ? [{ key: isList(parts) ? `[${key}]` : key, id: part.source }] : []
  )
  if (!isList(parts)) return { how: "gathered", inputs: all }
  const skipped = place.steps.filter(({ end }) => end?.type === "skipped" && end.failure !== undefined).length
  return {
    how: "gathered",
    // An empty array is so because of what the map went over.
    inputs: all.length === 0 ? [...reads(place), ...choiceAround(place)] : all.slice(0, items),
    ...(all.length > items && { folded: all.length - items }),
    ...(skipped > 0 && { skipped })
  }
}

/** A value that stands in for one of a step's reads. */
const giving = (place: Place, name: string, read: string, value: Value | undefined): Derivation => {
  if (name === givenName(read, "person")) {
    const replaced = value && "replaces" in value ? value.replaces?.source : undefined
    return {
      how: "corrected",
      by: place.beside("confirm")?.answered?.by,
      inputs: replaced ? [{ key: read, id: replaced }] : []
    }
  }
  if (place.chosen) return { how: "chosen", inputs: [...reads(place.parent), ...resultsIn(place.parent, place.first)] }
  return {
    how: "narrowed",
    inputs: readsAt(place).flatMap(({ name, key, from }) => (name === read ? [{ key, id: from }] : []))
  }
}

const derivationOf = (
  journal: Journal,
  place: Place,
  name: string,
  value: Value | undefined,
  items: number
): Derivation => {
  const { kind, parent, end } = place
  const read = readOfGiven(name)
  if (kind === "run") return { how: Object.hasOwn(journal.created.input, name) ? "written" : "carried", inputs: [] }
  if (name === choiceName)
    return { how: "decided", arm: place.chose?.arm ?? "otherwise", inputs: [...reads(place), ...choiceAround(place)] }
  if (read !== undefined) return giving(place, name, read, value)
  // A store of format 1 has this one source for all that a model chose.
  if (name === "") return { how: "chosen", inputs: reads(place) }
  if (value !== undefined && "parts" in value) return gathering(place, value, items)
  if (kind === "item") {
    const producer = producerOf(parent)?.path
    return { how: producer === undefined ? "item" : "streamed", producer, inputs: reads(parent) }
  }
  const asked = end?.type === "completed" && end.via === "person" ? place.beside("escalation") : place
  const inside = kind === "race" ? winnings(place) : resultsIn(place)
  return { how: "written", by: asked?.answered?.by, inputs: [...reads(place), ...inside, ...choiceAround(place)] }
}

/**
 * Which step wrote a key, from which inputs, back to the start. The key is one of the top level, or else the
 * last that any step wrote under that name. Undefined if there is none.
 */
export const lineageIn = (journal: Journal, key: string, options: LineageOptions = {}): Lineage | undefined => {
  const source = sourceOf(journal, key, options)
  if (source === undefined) return undefined

  const shown = new ShownValues(journal, options)
  const origins: Array<Origin> = []
  // A Set's iterator also visits what is added meanwhile.
  const reached = new Set([source])
  for (const id of reached) {
    const { path, name } = splitSource(id)
    const [place, value, writer] = [journal.at(path) ?? journal.root, journal.valueAt(id), writerOf(journal, id)]
    const { by, producer, arm, ...making } = derivationOf(journal, place, name, value, options.items ?? Infinity)
    const via = making.how === "written" && place.end?.type === "completed" ? place.end.via : undefined
    origins.push({
      id,
      writer,
      kind: journal.at(writer)?.kind ?? place.kind,
      fingerprint:
        arm === undefined ? shown.fingerprintOf(value) : fingerprintOf(journal.created.salt, JSON.stringify(arm)),
      ...(arm !== undefined && { arm }),
      ...(producer !== undefined && { producer }),
      ...(options.values && value !== undefined && { value: shown.show(value) }),
      ...(via !== undefined && { via }),
      ...(by !== undefined && { by }),
      ...making
    })
    for (const input of making.inputs) reached.add(input.id)
  }
  const readers = journal.places
    .values()
    .filter((place) => place.side !== "confirm" && readsAt(place).some(({ from }) => from === source))
  return { key, origins, readers: Array.from(readers, ({ path }) => path) }
}

export const lineageOf = (
  entries: ReadonlyArray<Recorded>,
  key: string,
  options?: LineageOptions
): Lineage | undefined => lineageIn(Journal.whole(entries), key, options)
