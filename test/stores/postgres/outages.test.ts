import { setTimeout as pause } from "node:timers/promises"
import { expect, it } from "vitest"
import { postgres } from "../../../src/stores/postgres/index.ts"
import { until, within } from "../../crash/support/until.ts"
import { newRun, openOwner, rows } from "../support.ts"
import { startProxy } from "./proxy.ts"
import { sharedServer } from "./support.ts"

const shared = sharedServer()
const mishaps = ["lose", "unanswered", "late"] as const

it.for(mishaps)("creates, claims and settles once when the connection ends at COMMIT (%s)", async (mishap) => {
  const url = shared.newStore()
  const direct = await openOwner(postgres(url))
  await direct.create(newRun("due"), rows(1), false)
  await using proxy = await startProxy(url)
  const store = await openOwner(postgres(proxy.url))
  const [created, claim, settled, before] = await Promise.all([
    store.create(newRun("new"), rows(1), true),
    store.claim("due", 10),
    store.settle("due", "x", "1", "early", 10),
    store.advance("tick", 5),
    proxy.spoil("COMMIT", mishap)
  ])
  expect([created.existing, settled, before]).toEqual([undefined, { outcome: "settled" }, undefined])
  expect(claim.lease.epoch).toBe(2)
  for (const { lease } of [created, claim])
    expect(await store.commit(lease, { now: 20, rows: rows(2) })).toBe("running")
})

it.for(mishaps)("writes entries once when the connection ends at their statement (%s)", async (mishap) => {
  await using proxy = await startProxy(shared.newStore())
  const store = await openOwner(postgres(proxy.url))
  const lease = await store.start("a")
  const [status] = await Promise.all([store.commit(lease, { now: 20, rows: rows(2) }), proxy.spoil('{"n":2}', mishap)])
  expect(status).toBe("running")
  expect(await store.journal("a", 0)).toEqual(rows(1, 2))
})

it("fails the writes of a transaction whose end it cannot learn, and does not do them again", async () => {
  const url = shared.newStore()
  const direct = await openOwner(postgres(url))
  await using proxy = await startProxy(url)
  const store = await openOwner(postgres(proxy.url, { patience: "3 seconds" }))
  const creations = ["a", "b", "c"].map((id) => store.create(newRun(id), rows(1), false))
  await proxy.spoil("COMMIT", "late")
  proxy.swallow()
  // The server is back for any of them that might be tried alone.
  await Promise.race(creations).catch(proxy.mend)
  const reason = { _tag: "StoreError", message: expect.stringContaining("the server does not answer") }
  expect(await Promise.allSettled(creations)).toMatchObject([{ reason }, { reason }, { reason }])
  expect(await direct.ids()).toEqual(["c", "b", "a"])
})

it("leaves a connection that has fallen silent for a new one", async () => {
  await using proxy = await startProxy(shared.newStore())
  const store = await openOwner(postgres(proxy.url, { patience: "9 seconds" }))
  const lease = await store.start("a")
  proxy.swallow()
  proxy.mend()
  const [status, run] = await Promise.all([store.commit(lease, { now: 20, rows: rows(2) }), store.get("a")])
  expect([status, run.id]).toEqual(["running", "a"])
})

it("closes without waiting out its patience while the server is silent", async () => {
  await using proxy = await startProxy(shared.newStore())
  const store = await openOwner(postgres(proxy.url, { patience: "1 hour" }))
  const lease = await store.start("a")
  proxy.swallow()
  const calls = Promise.allSettled([store.commit(lease, { now: 20, rows: rows(2) }), store.get("a")])
  await within(20_000, "Closing", store.close())
  expect(await calls).toMatchObject([{ reason: { _tag: "StoreError" } }, { reason: { _tag: "StoreError" } }])
})

it("reads while a write waits for a lock", async () => {
  const url = shared.newStore()
  await using proxy = await startProxy(url)
  const [store, stuck] = [await openOwner(postgres(url)), await openOwner(postgres(proxy.url))]
  const lease = await store.start("a")
  void stuck.cancel("a", 20).catch(() => {})
  await proxy.spoil("COMMIT", "swallowed")
  const releasing = store.release(lease, "completed")
  await pause(20)
  expect(await Promise.race([releasing, store.get("a")])).toMatchObject({ status: "running" })
  proxy.cut()
  expect(await releasing).toBe("completed")
})

it("says why once the server has been down for its patience, and works again when it is back", async () => {
  const store = await openOwner(postgres(shared.newStore(), { patience: "2 seconds" }))
  await shared.server.stop()
  await expect(store.start("a")).rejects.toThrow("the connection was refused")
  await expect(store.ids()).rejects.toThrow("the connection was refused")
  await shared.server.start()
  await until("it answers", () => store.ids().catch(() => false))
  await store.create(newRun("b"), [], false)
  expect(await store.ids()).toEqual(["b"])
})

it.for(["fast", "immediate"] as const)(
  "hides a restart (%s) from its callers, and reaps nobody for it",
  async (mode) => {
    const url = shared.newStore()
    const [store, other] = [await openOwner(postgres(url)), await openOwner(postgres(url))]
    const idle = await other.start("idle")
    let restarted = false
    const work = async (lane) => {
      const ids = []
      for (let more = true; more; more = !restarted) {
        const id = `${lane} ${ids.length}`
        ids.push(id)
        const lease = await store.start(id)
        expect(await store.commit(lease, { now: 20, rows: rows(2) })).toBe("running")
        await store.reap(20)
        expect(await store.release(lease, "completed")).toBe("completed")
      }
      return ids
    }
    const working = Promise.all([1, 2, 3, 4, 5].map(work))
    await until("runs complete", async () => (await other.ids({ status: "completed" })).length > 0)
    await shared.server.restart(mode)
    await (await openOwner(postgres(url))).reap(20)
    restarted = true
    const ids = (await working).flat()
    expect(await store.ids({ status: "completed", limit: Infinity })).toHaveLength(ids.length)
    for (const id of ids) expect(await store.journal(id, 0)).toEqual(rows(1, 2))
    expect(await other.commit(idle, { now: 20, rows: rows(2) })).toBe("running")
  }
)
