// Measures the SQLite store in a temporary folder: node test/stores/speed.ts
import { randomUUID } from "node:crypto"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { DatabaseSync } from "node:sqlite"
import { Effect } from "effect"
import { Store } from "../../src/engine/store.ts"
import { sqlite } from "../../src/stores/sqlite/index.ts"

const folder = mkdtempSync(join(tmpdir(), "keyflow-speed-"))
const layer = sqlite(join(folder, "runs.db"))
const entry = JSON.stringify({ type: "completed", path: "add", time: Date.now(), writes: { sum: "12345" } })
const flows = [{ flow: "f", version: 1 }]

const run = Effect.fnUntraced(function* (store, commits) {
  const row = { id: randomUUID(), ...flows[0], createdAt: Date.now(), summary: "{}" }
  const { lease } = yield* store.create(row, [{ seq: 1, entry }], true)
  for (let n = 1; n <= commits; n++) {
    yield* store.commit(lease, { now: Date.now(), rows: [2 * n, 2 * n + 1].map((seq) => ({ seq, entry })) })
  }
  const release = { status: "completed", wakeAt: null, seen: 0 }
  yield* store.commit(lease, { now: Date.now(), rows: [{ seq: 2 * commits + 2, entry }], release })
})
const together = (count, effect) => Effect.replicateEffect(effect, count, { concurrency: "unbounded", discard: true })

const measure = Effect.fnUntraced(function* (name, work, per = 1) {
  const times = []
  for (let round = 0; round < 7; round++) {
    const start = performance.now()
    yield* work
    times.push((performance.now() - start) / per)
  }
  console.log(`${name}: ${times.toSorted((a, b) => a - b)[3].toFixed(2)} ms`)
})

const bare = new DatabaseSync(join(folder, "bare.db"))
bare.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE t (entry)")
const insert = bare.prepare("INSERT INTO t VALUES (?)")

const measurements = Effect.gen(function* () {
  const store = yield* Store
  const inserts = Effect.sync(() => Array.from({ length: 1000 }, () => insert.run(entry)))
  yield* measure("one bare synced insert", inserts, 1000)
  yield* measure("a lone commit of two entries", run(store, 1000), 1000)
  yield* measure("1,000 concurrent runs of ten commits", together(1000, run(store, 10)))
  yield* Effect.replicateEffect(together(1000, run(store, 0)), 93)
  yield* measure("opening and closing, with 100,000 runs", Effect.provide(Store, sqlite(join(folder, "runs.db"))))
  yield* measure("listing 50 of them", store.list({}))
  yield* measure("an idle poll", Effect.all([store.reap(0), store.due(flows, 0, 100), store.nudged]))
})
await Effect.runPromise(Effect.provide(measurements, layer))
bare.close()
rmSync(folder, { recursive: true })
