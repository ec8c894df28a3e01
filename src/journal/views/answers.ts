// What became of one question to a person.
import type { Question, Values } from "../../graph/graph.ts"
import { tagOf } from "../failure.ts"
import type { Journal } from "../journal.ts"
import { sourceAt, stepOfWait } from "../path.ts"
import { isWaitKind, type Place } from "../place.ts"
import { readsAt, refusalAt, ShownValues, type TextLookup } from "./values.ts"

export interface QuestionHistory {
  readonly kind: Question["kind"]
  /** `withdrawn` is a question that the run stopped asking: it lost a race, or the run failed or was cancelled. */
  readonly state: "open" | "answered" | "expired" | "withdrawn"
  readonly answer?: { readonly by: string | null; readonly at: number; readonly values: Values }
  readonly reads: Values
  /** The item of each map that it is asked in, outermost first. */
  readonly items: ReadonlyArray<{ readonly path: string; readonly key: string; readonly value: unknown }>
}

const itemsAround = (journal: Journal, place: Place | undefined, shown: ShownValues): QuestionHistory["items"] => {
  if (place === undefined) return []
  const { path, parent, kind } = place
  const key = kind === "item" ? parent?.started?.as : undefined
  const own = key === undefined ? [] : [{ path, key, value: shown.show(journal.valueAt(sourceAt(path, key))) }]
  return [...itemsAround(journal, parent, shown), ...own]
}

/** Its values are whole, since a person decides on them. Undefined if the run has asked nothing at that path. */
export const questionAt = (journal: Journal, wait: string, texts?: TextLookup): QuestionHistory | undefined => {
  const place = journal.at(stepOfWait(wait))
  const entries = place?.entries ?? []
  const at = entries.findLastIndex((entry) => "wait" in entry && entry.wait === wait)
  const [last, next] = [
    entries[at],
    entries.slice(at + 1).find(({ type }) => type === "failed" || type === "completed")
  ]
  if (place === undefined || last === undefined || !isWaitKind(place.kind) || place.kind === "sleep") return undefined

  const shown = new ShownValues(journal, { texts })
  const about = {
    kind: place.kind,
    reads: shown.showAll(readsAt(place).map(({ name, from }) => [name, journal.valueAt(from)])),
    items: itemsAround(journal, place, shown)
  }
  if (last.type === "answered") {
    const values = shown.showAll(last.refusal === undefined ? (place.own ?? []) : refusalAt(place, last))
    return { ...about, state: "answered", answer: { by: last.by ?? null, at: last.at, values } }
  }
  if (journal.waits.has(place) && place.waiting === last) return { ...about, state: "open" }
  return {
    ...about,
    state: next?.type === "failed" && tagOf(next.failure.error) === "WaitExpired" ? "expired" : "withdrawn"
  }
}
