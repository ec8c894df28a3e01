import { execFile } from "node:child_process"
import { join } from "node:path"
import { setTimeout as pause } from "node:timers/promises"
import { promisify } from "node:util"
import { expect, it } from "vitest"
import { postgres } from "../../../src/stores/postgres/index.ts"
import { until } from "../../crash/support/until.ts"
import { startPostgres } from "../../support/postgres.ts"
import { newRun, openOwner, rows } from "../support.ts"
import { startProxy } from "./proxy.ts"
import { sharedServer } from "./support.ts"

const shared = sharedServer()

const freed = (store, id) =>
  until(`"${id}" is freed`, async () => {
    await pause(100)
    await store.reap(30)
    return store.claim(id, 30)
  })

it.concurrent("takes no owner for dead whose event loop stands still for 20 s, and lets its process end", async (test) => {
  const url = shared.newStore()
  const store = await openOwner(postgres(url), test)
  const busy = promisify(execFile)(process.execPath, [join(import.meta.dirname, "owner-process.ts"), url, "20000"])
  while (busy.child.exitCode === null) await Promise.all([store.reap(30), pause(200)])
  expect(await busy).toEqual({ stdout: "running\n", stderr: "" })
})

it.concurrent("frees the runs and rows of an owner that is cut off, which comes back to own new runs alone", async (test) => {
  const url = shared.newStore()
  await using proxy = await startProxy(url)
  const store = await openOwner(postgres(url), test)
  const cutOff = await openOwner(postgres(proxy.url, { patience: "20 seconds" }), test)
  await cutOff.create(newRun("a"), rows(1), false)
  const { lease } = await cutOff.claim("a", 10)

  // Its transaction has locked the run's row, and the server hears no more of it.
  const releasing = cutOff.release(lease, "completed")
  await proxy.spoil("cancelling &", "swallowed")
  const claim = await freed(store, "a")
  proxy.mend()

  expect(await releasing).toBe("lost")
  expect(await cutOff.commit(lease, { now: 40, rows: rows(2) })).toBe("lost")
  expect(await cutOff.owned()).toEqual([])
  const fresh = await cutOff.start("b")
  await store.reap(50)
  expect(await cutOff.commit(fresh, { now: 60, rows: rows(2) })).toBe("running")
  expect(await store.journal("a", 0)).toEqual(claim.journal)
  await cutOff.close()
  expect((await freed(store, "b")).journal).toEqual(rows(1, 2))
})

it.concurrent("gives owners time to come back after a restart, and then frees the runs of those who have not", async (test) => {
  await using server = await startPostgres(test)
  await using proxy = await startProxy(server.url)
  const [gone, alive] = [await openOwner(postgres(proxy.url), test), await openOwner(postgres(server.url), test)]
  const [, kept] = [await gone.start("gone"), await alive.start("alive")]
  proxy.swallow()
  await server.restart("immediate")
  const store = await openOwner(postgres(server.url), test)
  await freed(store, "gone")
  expect(await server.sql("SELECT now() - pg_postmaster_start_time() >= '5 seconds'")).toBe("t")
  expect(await alive.commit(kept, { now: 40, rows: rows(2) })).toBe("running")
})
