import * as fc from "fast-check"
import { expect, it } from "vitest"
import { armName } from "../../src/graph/id.ts"
import * as Path from "../../src/journal/path.ts"

// Ids that look like the words of a path, and arms of any name.
const id = fc.constantFrom("a", "undo", "again", "confirm", "1", "é", "a.with", "a-b")
const index = fc.nat(1200)
const side = fc.oneof(
  fc.constantFrom("confirm", "fallback", "undo", "notify", "reminder").map((word) => [word]),
  index.map((count) => ["escalation", count])
)
const move = fc.oneof(
  id.map((name) => (path) => Path.stepPath(path, name)),
  fc.string({ unit: "grapheme", maxLength: 4 }).map((arm) => (path) => Path.armPath(path, arm)),
  index.map((at) => (path) => Path.indexPath(Path.stepPath(path, "each"), at)),
  side.map((given) => (path) => Path.sidePath(Path.stepPath(path, "pay"), ...given))
)
const path = fc
  .array(move, { minLength: 1, maxLength: 5 })
  .map((moves) => moves.reduce((outer, next) => next(outer), ""))
const seeded = { seed: 1, numRuns: 500 }

it("prints what it has parsed, and finds the last segment without parsing the rest", async () => {
  const property = fc.property(path, (whole) => {
    const segments = Path.parsePath(whole)
    expect(Path.printPath(segments)).toBe(whole)
    expect(Path.splitLast(whole)).toEqual([Path.printPath(segments.slice(0, -1)), segments.at(-1)])
  })
  await fc.assert(property, seeded)
})

it("keeps an arm of any name to one segment", async () => {
  const property = fc.property(path, fc.string({ unit: "grapheme" }), (outer, arm) => {
    const inner = Path.armPath(outer, arm)
    expect(Path.parsePath(inner)).toHaveLength(Path.parsePath(outer).length + 1)
    expect([Path.isWithin(inner, outer), armName(Path.pathFrom(outer, inner))]).toEqual([true, arm])
  })
  await fc.assert(property, seeded)
})

it("gives a path and its pattern the same place in the flow", async () => {
  const property = fc.property(path, (whole) => {
    expect(Path.withoutIndices(Path.patternOf(whole))).toBe(Path.withoutIndices(whole))
    expect(Path.isPattern(whole)).toBe(false)
  })
  await fc.assert(property, seeded)
  expect(Path.isPattern(Path.patternOf("visit[3]/fetch"))).toBe(true)
})
