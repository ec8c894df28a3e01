// The one place where a run's paths are put together and taken apart. The inspector's bundle uses it too.
import { armSegment } from "../graph/id.ts"

/** A step that keyflow adds beside a node. `again` marks a question that is asked anew, and is no step of its own. */
export type Side = "confirm" | "fallback" | "undo" | "notify" | "reminder" | "escalation" | "again"

/** `visit[3]/pay:escalation[0]` is a name, an index, a name and a side. A pattern's index is undefined. */
export type Segment =
  /** A step's id, an arm's name, or a program's word for a place, such as `turn`. */
  | { readonly kind: "name"; readonly name: string }
  | { readonly kind: "index"; readonly index: number | undefined }
  | { readonly kind: "side"; readonly side: Side; readonly index?: number }

// A step that keyflow generates may have any other word after a colon, which is then part of its name.
const sides = "(?:confirm|fallback|undo|notify|reminder|escalation|again)(?![^/:[])"
const segment = new RegExp(String.raw`\[(\d*)\]|:(${sides})(?:\[(\d+)\])?|\/?((?:[^/:[]|:(?!${sides}))+)`, "g")

export const parsePath = (path: string): ReadonlyArray<Segment> =>
  Array.from(path.matchAll(segment), ([, index, side, count, name]): Segment => {
    if (name !== undefined) return { kind: "name", name }
    if (side === undefined) return { kind: "index", index: index === "" ? undefined : Number(index) }
    return { kind: "side", side: side as Side, ...(count !== undefined && { index: Number(count) }) }
  })

/** What goes before a name to make the path of a step in `outer`. */
export const prefixIn = (outer: string): string => (outer === "" ? "" : `${outer}/`)

export const stepPath = (outer: string, name: string): string => prefixIn(outer) + name

/** Of the step `id` that a program performs at `place`, such as `call[0]`. */
export const programStepPath = (program: string, place: string, id: string): string =>
  stepPath(stepPath(program, place), id)

/** Null is a branch's `otherwise`. */
export const armPath = (outer: string, arm: string | null): string => stepPath(outer, armSegment(arm ?? "otherwise"))

/** Of an item or a round. With no index, it is a pattern for any. */
export const indexPath = (outer: string, index?: number): string => `${outer}[${index ?? ""}]`

export const sidePath = (node: string, side: Side, index?: number): string =>
  index === undefined ? `${node}:${side}` : indexPath(`${node}:${side}`, index)

export const printPath = (segments: ReadonlyArray<Segment>): string =>
  segments.reduce((path, each) => {
    if (each.kind === "name") return stepPath(path, each.name)
    return each.kind === "index" ? indexPath(path, each.index) : sidePath(path, each.side, each.index)
  }, "")

/** What `path` adds to the path `outer` around it: `[3]/fetch` or `arm/fetch`. */
export const pathFrom = (outer: string, path: string): string => path.slice(outer.length).replace(/^\//, "")

/** Whether it stands for a step of any item or round, as `visit[]/fetch` does. */
export const isPattern = (path: string): boolean => path.includes("[]")

/** `visit[3]/fetch` becomes `visit/fetch`: the place in the flow, whichever item or round it was. */
export const withoutIndices = (path: string): string => path.replace(/\[\d*\]/g, "")

/** `visit[3]/fetch` becomes `visit[]/fetch`, which only a step inside a map or loop matches. */
export const patternOf = (path: string): string => path.replace(/\[(0|[1-9]\d*)\]/g, "[]")

/** Whether `path` is the step at `outer`, a step inside it, or one that keyflow added beside it. */
export const isWithin = (path: string, outer: string): boolean =>
  path.startsWith(outer) && (path.length === outer.length || "/[:".includes(path.charAt(outer.length)))

/** How a named step stands to another: it is that one, or holds it, or is inside it. */
export type Relation = "itself" | "around" | "inside"

/** A name may leave out an index, and then stands for every item or round there. */
export const relationOf = (name: ReadonlyArray<Segment>, path: ReadonlyArray<Segment>): Relation | undefined => {
  let at = 0
  for (const segment of path) {
    const wanted = name[at]
    if (wanted === undefined) return "around"
    if (segment.kind === "index") {
      if (wanted.kind !== "index") continue
      if ((wanted.index ?? segment.index) !== (segment.index ?? wanted.index)) return undefined
    } else if (wordOf(wanted) !== wordOf(segment)) return undefined
    at++
  }
  return at === name.length ? "itself" : "inside"
}

const wordOf = (segment: Segment): string | undefined =>
  segment.kind === "name" ? segment.name : segment.kind === "side" ? `:${segment.side}` : undefined

/** A question that is asked again gets a path of its own, so that a late click never answers it. */
export const waitPath = (path: string, attempt: number): string =>
  attempt === 1 ? path : sidePath(path, "again", attempt - 1)

/** The step that asks at a wait's path. */
export const stepOfWait = (path: string): string => path.replace(/:again\[\d+\]$/, "")

/** What follows the last `/`: `pay:undo` of `order/pay:undo`. */
export const lastPart = (path: string): string => path.slice(path.lastIndexOf("/") + 1)

/** The path around a path, and the segment that it adds. Every entry passes through here, so it reads only the end. */
export const splitLast = (path: string): readonly [outer: string, last: Segment] => {
  const slash = path.lastIndexOf("/")
  const side = path.includes(":", slash) ? parsePath(path.slice(path.lastIndexOf(":")))[0] : undefined
  if (side?.kind === "side") return [stepOfWait(path.slice(0, path.lastIndexOf(":"))), side]
  if (!path.endsWith("]")) return [path.slice(0, Math.max(slash, 0)), { kind: "name", name: path.slice(slash + 1) }]
  const bracket = path.lastIndexOf("[")
  return [path.slice(0, bracket), { kind: "index", index: Number(path.slice(bracket + 1, -1)) }]
}

/**
 * Where a value came from, as `path#name`: the step at that path wrote `name`. `#name` is the run's input, and
 * `visit[3]#link` the item at 3 of what the map `visit` read.
 */
export type Source = string

export const sourceAt = (path: string, name: string): Source => `${path}#${name}`

/** The name under which a step keeps a value that a model chose for it, or that a person corrected. */
export const givenName = (name: string, by: "model" | "person"): string => (by === "model" ? `?${name}` : `!${name}`)

/** The read that such a name stands for; undefined for any other name. */
export const readOfGiven = (name: string): string | undefined => (/^[?!]/.test(name) ? name.slice(1) : undefined)

/** A path holds no `#`, and a name may. */
export const splitSource = (source: Source): { readonly path: string; readonly name: string } => {
  const at = source.indexOf("#")
  return { path: source.slice(0, at), name: source.slice(at + 1) }
}
