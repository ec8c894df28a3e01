import { expect, it } from "vitest"
import { sqlite } from "../../src/stores/sqlite/index.ts"
import { openOwner, rows, temporaryFile } from "../stores/support.ts"

it("the event loop turns while 1,000 commits go on, and a request's write does not wait for them all", async () => {
  const store = await openOwner(sqlite(temporaryFile()))
  const leases = await Promise.all(Array.from({ length: 1000 }, (_, n) => store.start(`r${n}`)))
  let done = 0
  const commits = leases.map((lease) => store.commit(lease, { now: 20, rows: rows(2) }).then(() => done++))
  await commits[0]
  await store.cancel("r0", 20)
  expect(done).toBeLessThan(500)
  await Promise.all(commits)
  expect(done).toBe(1000)
})
