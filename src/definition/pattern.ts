import { RE2JS } from "re2js"
import { limits } from "./limits.ts"

export interface Pattern {
  readonly test: (text: string) => boolean
  /** A match takes time in proportion to this, and to the length of the text. */
  readonly size: number
}

/** A regular expression that never backtracks, or the reason why the source is not one. */
export const patternOf = (source: string): Pattern | string => {
  if (source.length > limits.patternLength) return `it is longer than ${limits.patternLength} characters`
  try {
    const compiled = RE2JS.compile(source)
    return { test: (text) => compiled.matcher(text).find(), size: compiled.programSize() }
  } catch (error) {
    return `${error instanceof Error ? error.message : "it is not valid"} (the syntax is RE2's)`
  }
}
