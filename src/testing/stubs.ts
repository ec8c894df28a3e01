import type { SomeNode } from "../builder/types/node.ts"
import type { PartOf } from "../builder/types/parts.ts"
import type { FlowGraph } from "../graph/graph.ts"
import {
  isPattern,
  parsePath,
  patternOf,
  printPath,
  relationOf,
  type Segment,
  withoutIndices
} from "../journal/path.ts"
import type { StubFinder } from "../runtime/settings.ts"
import { stubPlaces } from "./places.ts"
import type { StubFor, StubsByPath } from "./stub-types.ts"

/**
 * Types a stub by the node that it stands in for. Use it for a stub that is written apart from the call of `runTest`,
 * where its parameters would have no types.
 *
 * @example
 * const stubs = { "visit/fetchTitle": stub(fetchTitle, ({ link }) => ({ title: link })) }
 */
export const stub = <N extends SomeNode>(
  _node: N,
  work: NoInfer<StubFor<PartOf<N["id"], N["~node"]>["part"]>>
): NoInfer<StubFor<PartOf<N["id"], N["~node"]>["part"]>> => work

const matches = (name: ReadonlyArray<Segment>, path: ReadonlyArray<Segment>): boolean =>
  relationOf(name, path) === "itself"

const indexCount = (name: ReadonlyArray<Segment>): number => name.filter(({ kind }) => kind === "index").length

/** Throws if a stub matches nothing, since the test would then run the real node. */
export const stubFinder = (graph: FlowGraph, stubs: StubsByPath): StubFinder => {
  const places = stubPlaces(graph)
  for (const pattern of Object.keys(stubs)) {
    if (
      !isPattern(pattern) &&
      printPath(parsePath(pattern)) === pattern &&
      places.some((place) => matches(parsePath(patternOf(pattern)), parsePath(place)))
    )
      continue
    const known = places.map(withoutIndices).join(", ")
    throw new Error(`The stub "${pattern}" matches no node in "${graph.id}". Its nodes are: ${known}.`)
  }
  const closestFirst = Object.entries(stubs)
    .map(([name, work]) => [parsePath(name), work] as const)
    .toSorted(([a], [b]) => indexCount(b) - indexCount(a))
  return (path) => {
    const segments = parsePath(path)
    const found = closestFirst.find(([name]) => matches(name, segments))
    if (found === undefined) return undefined
    const [, work] = found
    return typeof work === "function" ? work : () => work
  }
}
