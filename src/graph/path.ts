/** Each character that an id may not hold. */
export const notInId: RegExp = /[^\p{L}\p{M}\p{N}_.-]/gu

export const isId = (text: string): boolean => text !== "" && text.search(notInId) === -1

/** An arm's part of a path. Its name may be any text, so what an id could not hold is escaped. */
export const armSegment = (name: string): string =>
  name.replace(notInId, (character) =>
    Array.from(Buffer.from(character), (byte) => `%${byte.toString(16).padStart(2, "0").toUpperCase()}`).join("")
  ) || "%"

/** `visit[3]/fetch` becomes `visit/fetch`: the place in the flow, whichever item or round it was. */
export const withoutIndices = (path: string): string => path.replace(/\[\d+\]/g, "")

/** `visit[3]/fetch` becomes `visit[]/fetch`, which only a step inside a map or loop matches. */
export const patternOf = (path: string): string => path.replace(/\[(0|[1-9]\d*)\]/g, "[]")

/** Whether `path` is the step at `outer`, a step inside it, or one that keyflow added beside it. */
export const isWithin = (path: string, outer: string): boolean =>
  path.startsWith(outer) && (path.length === outer.length || "/[:".includes(path.charAt(outer.length)))

/** A question that is asked again has a new path, and is still the same step. */
export const stepOfWait = (path: string): string => path.replace(/:again\[\d+\]$/, "")
