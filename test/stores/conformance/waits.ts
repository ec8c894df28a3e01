import { expect, it } from "vitest"
import { wait } from "../support.ts"

const [settled, notOpen] = [{ outcome: "settled" }, { outcome: "not open" }]
const change = (store, lease, batch) => store.commit(lease, { now: 20, rows: [], ...batch })

export function waits(open) {
  it("gives those of some paths that are open in one run", async () => {
    const { store } = await open()
    const [a, b] = [await store.start("a"), await store.start("b")]
    const odd = `x\0"${"é".repeat(3000)}`
    await store.commit(a, { now: 20, rows: [], opened: [wait("closed"), wait(odd, 5), wait("unasked")] })
    await store.commit(a, { now: 20, rows: [], closed: ["closed"] })
    await store.commit(b, { now: 20, rows: [], opened: [wait("other")] })
    expect(await store.waitsAt(a.key, ["closed", odd, "other", "none"])).toStrictEqual([wait(odd, 5)])
    expect(await store.waitsAt(a.key, [])).toEqual([])
  })

  it("lists open waits in the order of opening, and opens one again with new details", async () => {
    const { store } = await open()
    const lease = await store.start("a")
    await change(store, lease, { opened: [wait("z"), wait("m"), wait("b", 5)], closed: ["m"] })
    expect(await store.waits("a")).toStrictEqual([wait("z"), wait("b", 5)])
    expect(await store.settle("a", "m", "1", "answer", 20)).toEqual(notOpen)
    await change(store, lease, { opened: [wait("z", 9), wait("m")] })
    expect(await store.waits("a")).toEqual([wait("z", 9), wait("m"), wait("b", 5)])
  })

  it("lets one of several answers win, and wakes the run once", async () => {
    const { store, another } = await open()
    const other = await another()
    await store.release(await store.start("a"), "paused", { opened: [wait("x")], wakeAt: 900 })
    const results = await Promise.all([store, other, store].map((by, n) => by.settle("a", "x", `${n}`, "answer", 30)))
    const settlement = `${results.findIndex(({ outcome }) => outcome === "settled")}`
    expect(results.filter((result) => result.settlement === settlement)).toHaveLength(2)
    expect(await store.get("a")).toMatchObject({ status: "pending", wakeAt: 30 })
    expect(await store.waits("a")).toEqual([])
    expect((await store.claim("a", 30)).inbox).toEqual({
      deliveries: 0,
      messages: [],
      cancelled: false,
      settlements: new Map([["x", { position: 1, body: settlement }]])
    })
  })

  it("tells the owner alone of a delivery, and keeps a settlement after it leaves the inbox", async () => {
    const { store, another } = await open()
    const other = await another()
    const lease = await store.start("a")
    await store.start("quiet")
    await change(store, lease, { opened: [wait("x")] })
    await other.settle("a", "x", "1", "answer", 30)
    expect([await store.withDeliveries(), await other.withDeliveries()]).toEqual([[{ id: "a", deliveries: 1 }], []])
    expect(await store.get("a")).toMatchObject({ status: "running", wakeAt: null })
    await change(store, lease, { opened: [wait("x")] })
    expect(await store.inbox(lease)).toEqual({
      deliveries: 1,
      messages: [],
      cancelled: false,
      settlements: new Map([["x", { position: 1, body: "1" }]])
    })
    await change(store, lease, { closed: ["x"] })
    expect((await store.inbox(lease)).settlements.size).toBe(0)
    expect(await store.waits("a")).toEqual([])
    expect(await store.settle("a", "x", "2", "answer", 40)).toEqual({ outcome: "taken", settlement: "1" })
  })

  it("brings back the answer of a wait that is opened again, unless it is opened afresh", async () => {
    const { store } = await open()
    const lease = await store.start("a")
    await change(store, lease, { opened: [wait("x")] })
    await store.settle("a", "x", "1", "answer", 30)
    await change(store, lease, { closed: ["x"] })
    expect(await store.release(lease, "paused", { now: 40, seen: 1, opened: [wait("x")] })).toBe("pending")
    const claim = await store.claim("a", 40)
    expect(claim.inbox.settlements).toEqual(new Map([["x", { position: 1, body: "1" }]]))
    await change(store, claim.lease, { opened: [{ ...wait("x"), afresh: true }] })
    expect(await store.settle("a", "x", "2", "answer", 50)).toEqual(settled)
  })

  it("does not park a run over an answer that it has not seen", async () => {
    const { store } = await open()
    for (const [seen, status, wakeAt] of [
      [0, "pending", 40],
      [1, "paused", 900]
    ]) {
      const lease = await store.start(status)
      await change(store, lease, { opened: [wait("x")] })
      await store.settle(status, "x", "1", "answer", 30)
      expect(await store.release(lease, "paused", { now: 40, wakeAt: 900, seen })).toBe(status)
      expect(await store.get(status)).toMatchObject({ status, wakeAt })
    }
  })

  it("takes an answer only before the deadline, and an expiry without a delivery", async () => {
    const { store } = await open()
    await change(store, await store.start("a"), { opened: [wait("x", 50), wait("y", 50)] })
    expect(await store.settle("a", "x", "1", "answer", 50)).toEqual(notOpen)
    expect(await store.settle("a", "x", "1", "early", 50)).toEqual(notOpen)
    expect(await store.settle("a", "x", "null", "expiry", 50)).toEqual(settled)
    expect(await store.withDeliveries()).toEqual([])
    expect(await store.settle("a", "y", "1", "answer", 49)).toEqual(settled)
    expect(await store.settle("a", "y", "null", "expiry", 50)).toEqual({ outcome: "taken", settlement: "1" })
  })

  it("keeps an early delivery for a wait that has never been opened", async () => {
    const { store } = await open()
    const lease = await store.start("a")
    await change(store, lease, { opened: [wait("over")], closed: ["over"] })
    expect(await store.settle("a", "x", "1", "answer", 30)).toEqual(notOpen)
    expect(await store.settle("a", "x", "1", "expiry", 30)).toEqual(notOpen)
    expect(await store.settle("a", "over", "1", "early", 30)).toEqual(notOpen)
    expect(await store.settle("missing", "x", "1", "early", 30)).toEqual(notOpen)
    expect(await store.settle("a", "x", "1", "early", 30)).toEqual(settled)
    await change(store, lease, { opened: [wait("x")] })
    expect(await store.waits("a")).toEqual([])
    expect((await store.inbox(lease)).settlements).toEqual(new Map([["x", { position: 1, body: "1" }]]))
  })

  it("wakes a run to cancel it, and remembers the request until the run ends", async () => {
    const { store } = await open()
    await store.release(await store.start("a"), "paused")
    await store.cancel("a", 30)
    await store.release((await store.claim("a", 30)).lease, "pending", { wakeAt: 40 })
    const { lease, inbox } = await store.claim("a", 40)
    expect(inbox.cancelled).toBe(true)
    await store.release(lease, "failed")
    await store.cancel("a", 50)
    expect(await store.get("a")).toMatchObject({ status: "failed", wakeAt: null })
    await store.reopen("a", 60)
    expect((await store.claim("a", 60)).inbox.cancelled).toBe(false)
  })

  it("takes no answer for a run that has ended", async () => {
    const { store } = await open()
    await store.release(await store.start("a"), "cancelled", { opened: [wait("x")] })
    expect(await store.waits("a")).toEqual([])
    expect(await store.settle("a", "x", "1", "answer", 30)).toEqual(notOpen)
    expect(await store.settle("a", "y", "1", "early", 30)).toEqual(notOpen)
  })

  it("keeps the order of many waits, and takes a path that a batch names twice", async () => {
    const { store } = await open()
    const many = Array.from({ length: 300 }, (_, n) => wait(`w${(n * 7) % 300}`))
    await change(store, await store.start("a"), { opened: [wait("x"), wait("x", 9), ...many], closed: ["y", "y"] })
    expect(await store.waits("a")).toEqual([wait("x", 9), ...many])
    await Promise.all(many.map(({ path }) => store.settle("a", path, "1", "answer", 30)))
    expect(await store.withDeliveries()).toEqual([{ id: "a", deliveries: 300 }])
  })

  it("lists the open waits of all runs, newest first, by flow and page", async () => {
    const { store } = await open()
    await change(store, await store.start("a"), { opened: [wait("x"), wait("answered"), wait("y", 5)] })
    await change(store, await store.start("b", { flow: "g" }), { opened: [wait("z")] })
    await store.settle("a", "answered", "1", "answer", 30)
    const paths = async (filter) => (await store.allWaits(filter)).map(({ path }) => path)
    const page = await store.allWaits({ limit: 2 })
    expect(page).toMatchObject([
      { runId: "b", flow: "g", path: "z", info: wait("z").info },
      { runId: "a", flow: "f", path: "y" }
    ])
    expect(await paths({ before: page[1].position })).toEqual(["x"])
    expect(await paths({ flow: ["f", "other"], before: Infinity })).toEqual(["y", "x"])
    expect(await paths({ flow: [] })).toEqual([])
  })
}
