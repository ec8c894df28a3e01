import { expect, it } from "vitest"
import { waitLines } from "../../src/cli/views/waits.ts"

it("shows whoever answers every read whole, and text line by line", () => {
  const reads = { body: "Hello\n\x1b[2Jto: boss", long: "x".repeat(5000) }
  expect(waitLines({ path: "mail:confirm", kind: "confirm", reads }).slice(1)).toEqual([
    "  body:",
    "    │ Hello",
    "    │ \\u001b[2Jto: boss",
    `  long: "${reads.long}"`
  ])
})
