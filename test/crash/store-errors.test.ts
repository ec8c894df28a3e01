import { setTimeout as pause } from "node:timers/promises"
import { expect, test } from "vitest"
import { openEngine } from "../../src/index.ts"
import { drive, stateOf } from "./support/drive.ts"
import { fixtures } from "./support/fixtures.ts"
import { commitPoints, intercepted } from "./support/intercept.ts"
import { executions } from "./support/ledger.ts"
import { newPlace } from "./support/place.ts"
import { within } from "./support/until.ts"
import { assertSound, historyOf, uninterrupted } from "./support/verdict.ts"

const persist = (engine, flow, id) =>
  drive(engine, flow, id).catch((error) =>
    error._tag === "StoreError" ? pause(50).then(() => persist(engine, flow, id)) : Promise.reject(error)
  )

// An error after the write is a connection lost, or a sync that failed, when the commit had gone through.
const moments = ["before", "after"].flatMap((side) => Object.keys(commitPoints).map((point) => ({ side, point })))

test.concurrent.for(moments)("a run goes on in the same engine after a store error $side $point", async (moment) => {
  const [reference] = await uninterrupted((other) => [fixtures(other).tour])
  using place = newPlace()
  let errors = 0
  await using owner = await intercepted(place, (write, side) => {
    if (errors > 0 || side !== moment.side || !commitPoints[moment.point](write)) return
    errors++
    throw new Error("The store is away.")
  })
  const { tour } = fixtures(place)
  await using engine = await openEngine({ flows: [tour], store: owner.layer })
  await within(10_000, "The run", persist(engine, tour, "run")).catch(async (cause) => {
    throw new Error(`${cause.message} ${await stateOf(engine, "run")}`, { cause })
  })
  expect(errors).toBe(1)
  assertSound(await historyOf(engine, "run", executions(place)), reference, "The run")
})
