import { expect, it } from "vitest"
import { memory } from "../../src/stores/memory.ts"
import { conformance } from "./conformance/index.ts"
import { openOwner } from "./support.ts"

conformance(memory)

it("is one store for owners that open it together, and another for each call", async () => {
  const layer = memory()
  const [first, second, apart] = await Promise.all([layer, layer, memory()].map((one) => openOwner(one)))
  await first.start("a")
  expect([await second.ids(), await apart.ids()]).toEqual([["a"], []])
})
