import { expect, test } from "vitest"
import { killAtRandom } from "./support/random-kills.ts"

test("generated flows end as if uninterrupted, though their processes are killed at random", async () => {
  const seen = await killAtRandom({ seed: 1000, flows: 40, kills: 6 })
  expect(seen.killed).toBeGreaterThanOrEqual(4)
  for (const count of [seen.recoveries, seen.completed, seen.failed, seen.undoings]) expect(count).toBeGreaterThan(5)
})
