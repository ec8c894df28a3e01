// An owner of the store at the given URL, with one run, whose event loop then stands still for the given milliseconds.
import { Effect } from "effect"
import { Store } from "../../../src/engine/store.ts"
import { postgres } from "../../../src/stores/postgres/index.ts"

const [url, millis] = process.argv.slice(2)

const program = Effect.gen(function* () {
  const store = yield* Store
  const { lease } = yield* store.create({ id: "a", flow: "f", version: 1, createdAt: 10, summary: "{}" }, [], true)
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, Number(millis))
  return yield* store.commit(lease, { now: 20, rows: [{ seq: 1, entry: "1" }] })
})
console.log(await Effect.runPromise(Effect.provide(program, postgres(url))))
