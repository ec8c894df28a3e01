// A process that calls a store as its parent tells it: first `open`, then any method.
import { Effect, ManagedRuntime } from "effect"
import { Store } from "../../../src/engine/store.ts"
import { sqlite } from "../../../src/stores/sqlite/index.ts"

let runtime
let store

const commands = {
  open: async (file) => {
    await runtime?.dispose()
    runtime = ManagedRuntime.make(sqlite(file))
    store = await runtime.runPromise(Store)
  },
  // Root may write anything.
  dropRoot: async () => process.getuid() === 0 && process.setuid(65534)
}

process.on("message", ([name, ...given]) => {
  const result = commands[name]?.(...given) ?? Effect.runPromise(store[name](...given))
  result.then(
    (value) => process.send({ value }),
    (error) => process.send({ error: error.message })
  )
})
process.send({})
