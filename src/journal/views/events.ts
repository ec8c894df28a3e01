import type { Recorded } from "../entries.ts"
import { type EventBody, eventOf, type FlowEvent, lastEventOf } from "../events.ts"
import { report } from "../failure.ts"
import { Journal } from "../journal.ts"
import { isStep, type Place } from "../place.ts"
import { ShownValues, type TextLookup, writesAt, readsAt } from "./values.ts"

const stepAround = (place: Place | undefined): string =>
  place === undefined ? "" : isStep(place) ? place.path : stepAround(place.parent)

/** An undoing belongs to the step that is being given up, or else to the run. */
const undoneFor = (place: Place | undefined): Place | undefined =>
  place === undefined || (place.recovering !== undefined && place.end === undefined) ? place : undoneFor(place.parent)

/** An undoing that is left to another run has an entry, and never starts. */
const isTold = (place: Place): boolean => place.side !== "undo" || place.started !== undefined

const cutOf = (place: Place, time: number): Array<EventBody> => {
  if (!isStep(place)) return []
  const base = { path: place.path, kind: place.kind, duration: time - place.since }
  const failure = place.cut?.failure
  return [failure ? { type: "node.failed", ...base, ...report(failure) } : { type: "node.interrupted", ...base }]
}

export interface EventOptions {
  /** Gives each step's reads and writes, in JSON form. A long one that `texts` lacks is cut. */
  readonly values?: boolean | undefined
  readonly texts?: TextLookup | undefined
  /** Where the run stood before the first entry, if that is not its start. It is changed by each entry. */
  readonly from?: Journal | undefined
}

/**
 * Gives a function that is fed a run's entries in order, and tells the events of each. A step starts and ends
 * once, however often the run paused around it. Chunks and warnings are not in a journal.
 */
export const journalEvents = (
  run: { readonly id: string; readonly flow: string; readonly version: number },
  { values = false, texts, from: journal = new Journal() }: EventOptions = {}
): ((entry: Recorded) => ReadonlyArray<FlowEvent & { readonly seq: number }>) => {
  const shown = new ShownValues(journal, { texts })
  const [begun, cut]: [Array<Place>, Array<Place>] = [[], []]
  journal.listener = { begun: (place) => begun.push(place), cut: (place) => cut.push(place) }
  const { status, trace, created } = journal.facts
  let activeSince = status?.type === "created" || status?.type === "forked" ? undefined : status?.time
  let traceId = (trace ?? created?.trace)?.traceId

  const startOf = (place: Place): Array<EventBody> => {
    if (!isStep(place) || !isTold(place)) return []
    const parent = stepAround(place.kind === "undo" ? undoneFor(place.parent) : place.parent)
    const read = values && {
      values: shown.showAll(readsAt(place).map(({ key, from }) => [key, journal.valueAt(from)]))
    }
    return [{ type: "node.started", path: place.path, kind: place.kind, parent, reads: shown.readsOf(place), ...read }]
  }

  const endOf = (place: Place | undefined, entry: Recorded<"completed" | "skipped">): Array<EventBody> => {
    if (place === undefined || !isStep(place) || !isTold(place)) return []
    const base = { path: place.path, kind: place.kind, duration: entry.time - place.since }
    if (entry.type === "skipped")
      return [{ type: "node.skipped", ...base, ...(entry.failure && report(entry.failure)) }]
    const { via, items, rounds } = entry
    const completed: EventBody = {
      type: "node.completed",
      ...base,
      writes: shown.writesOf(place),
      ...(values && { values: shown.showAll(writesAt(place)) }),
      ...(via !== undefined && { via }),
      ...(items !== undefined && { items }),
      ...(rounds !== undefined && { rounds }),
      ...(place.chose !== undefined && { arm: place.chose.arm ?? "otherwise" })
    }
    return place.kind === "undo"
      ? [completed, { type: "node.compensated", path: place.parent?.path ?? "" }]
      : [completed]
  }

  const ownEvents = (entry: Recorded, place: Place | undefined): Array<EventBody> => {
    const { time } = entry
    if (entry.type === "created" || entry.type === "active") traceId = entry.trace?.traceId ?? traceId
    if (entry.type === "active") {
      const type = activeSince === undefined ? "run.started" : "run.resumed"
      activeSince = time
      return [{ type, version: run.version }]
    }
    if (entry.type === "paused" || entry.type === "suspended" || entry.type === "ended")
      return [lastEventOf(entry, time - (activeSince ?? time), journal.facts.spending.usage)]
    if (entry.type === "completed" || entry.type === "skipped") return endOf(place, entry)
    const event = eventOf(entry, time, place?.kind ?? "node")
    return event === undefined ? [] : [event]
  }

  return (entry) => {
    begun.length = cut.length = 0
    journal.apply(entry)
    const place = journal.at(entry.path)
    const cuts = (own: boolean): Array<EventBody> =>
      cut.flatMap((each) => ((each === place) === own ? cutOf(each, entry.time) : []))
    const bodies = [...begun.flatMap(startOf), ...cuts(false), ...ownEvents(entry, place), ...cuts(true)]
    const stamp = { runId: run.id, flow: run.flow, time: entry.time, seq: entry.seq, ...(traceId && { traceId }) }
    return bodies.map((body) => Object.assign(body, stamp))
  }
}
