import * as Effect from "effect/Effect"
import * as Scope from "effect/Scope"
import { expect, it } from "vitest"
import { postgres } from "../../../src/stores/postgres/index.ts"
import { until, within } from "../../crash/support/until.ts"
import { openOwner, rows } from "../support.ts"
import { startProxy } from "./proxy.ts"
import { sharedServer } from "./support.ts"

const shared = sharedServer()

/** One owner that sends chunks of the run "r", and another that hears them through a proxy. */
const setUp = async (patience = "30 seconds") => {
  const url = shared.newStore()
  const sender = await openOwner(postgres(url))
  const proxy = await startProxy(url)
  const reader = await openOwner(postgres(proxy.url, { patience }))
  const { relay } = reader.service
  const lease = await sender.start("r")
  const heard = []
  let seq = 1
  return {
    proxy,
    reader,
    heard,
    listen: () =>
      Effect.runPromise(
        Scope.provide(
          relay.listen("r", ({ chunk }) => heard.push(chunk)),
          Scope.makeUnsafe()
        )
      ),
    caughtUp: () => Effect.runPromise(relay.caughtUp),
    /** It ends with a commit, which waits for the chunks. */
    send: (...chunks) => {
      for (const chunk of chunks) sender.service.relay.send({ type: "chunk", runId: "r", chunk }, seq)
      return sender.commit(lease, { now: 20, rows: rows(++seq) })
    },
    [Symbol.asyncDispose]: proxy[Symbol.asyncDispose]
  }
}

it("has heard every chunk once it has caught up, in round trips that its readers share", async () => {
  await using world = await setUp()
  await world.listen()
  await world.send("one", 2n)
  const before = world.proxy.sent()
  await Promise.all(Array.from({ length: 500 }, world.caughtUp))
  expect(world.heard).toEqual(["one", "2n"])
  expect(world.proxy.sent() - before).toBeLessThan(10)
})

it.for(["LISTEN", "SELECT 1"])("listens again when its connection falls silent at %s", async (statement) => {
  await using world = await setUp("3 seconds")
  const mended = world.proxy.spoil(statement, "swallowed").then(world.proxy.mend)
  await within(20_000, "Listening", Promise.all([world.listen().then(world.caughtUp), mended]))
  await until("it hears again", () => world.send("again").then(() => world.heard.length > 0))
  expect(world.heard[0]).toBe("again")
})

it("hangs up at closing, without asking a server that may be away", async () => {
  await using world = await setUp()
  await world.listen()
  let asked = false
  void world.proxy.spoil("UNLISTEN", "swallowed").then(() => (asked = true))
  await world.reader.close()
  expect(asked).toBe(false)
})
