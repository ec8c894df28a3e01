// The paths in `live`. One with no index stands for every item, round and call.
import type { FlowGraph } from "../../graph/graph.ts"
import { placesIn } from "../../graph/traverse.ts"
import { invalid } from "../../journal/failure.ts"
import { parsePath, type Relation, relationOf, withoutIndices } from "../../journal/path.ts"

export interface Live {
  /** `"*"` is among them. */
  readonly follows: boolean
  /** With `below`, only the names of steps inside that one count. */
  readonly at: (path: string, below?: string) => ReadonlySet<Relation | undefined>
}

const none = new Set<Relation>()

/** Throws an `InvalidInput` for a name that matches nothing, since the replay would then pass without trying it. */
export const liveIn = (flow: FlowGraph, live: ReadonlyArray<string>): Live => {
  const named = live.filter((name) => name !== "*")
  const names = named.map(parsePath)
  const patterns = names.length === 0 ? [] : Array.from(placesIn(flow.steps), ({ pattern }) => pattern)
  // A plan names its steps as it likes.
  const plans = placesIn(names.length === 0 ? [] : flow.steps)
    .filter(({ step }) => step.kind === "node" && step.work.kind === "program" && step.work.partsAfter !== undefined)
    .map(({ pattern }) => parsePath(pattern))
    .toArray()
  names.forEach((name, at) => {
    const isKnown =
      patterns.some((pattern) => ["itself", "around"].includes(relationOf(name, parsePath(pattern)) ?? "")) ||
      plans.some((plan) => relationOf(name, plan) === "inside")
    if (isKnown && name.length > 0) return
    const steps = [...new Set(patterns.map(withoutIndices))].join(", ")
    const message = `"live" names ${JSON.stringify(named[at])}, which is no step of "${flow.id}". Its steps are: ${steps}.`
    throw invalid("live", message)
  })
  return {
    follows: named.length < live.length,
    at: (path, below = "") => {
      if (names.length === 0) return none
      const [segments, outer] = [parsePath(path), parsePath(below)]
      return new Set(
        names.filter((name) => relationOf(name, outer) === "inside").map((name) => relationOf(name, segments))
      )
    }
  }
}
