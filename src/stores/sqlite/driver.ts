import type * as NodeSqlite from "node:sqlite"
import * as Effect from "effect/Effect"
import * as Reactivity from "effect/reactivity/Reactivity"
import type * as Scope from "effect/Scope"
import type { SqlClient } from "effect/sql/SqlClient"
import type { SqlError } from "effect/sql/SqlError"

let loaded: typeof NodeSqlite | undefined

/** `node:sqlite`, without the ExperimentalWarning with which some versions of Node load it. */
export const nodeSqlite = (): typeof NodeSqlite => {
  if (loaded !== undefined) return loaded
  const emitWarning: unknown = Reflect.get(process, "emitWarning")
  process.emitWarning = () => {}
  try {
    return (loaded = process.getBuiltinModule("node:sqlite"))
  } finally {
    Reflect.set(process, "emitWarning", emitWarning)
  }
}

/** Opens a connection that has not touched the file yet, and never blocks the event loop to wait for a lock. */
export const connect = (filename: string): Effect.Effect<SqlClient, SqlError, Scope.Scope> =>
  Effect.promise(() => {
    nodeSqlite()
    return import("@effect/sql-sqlite-node/SqliteClient")
  }).pipe(
    Effect.flatMap(({ make }) => make({ filename, disableWAL: true, busyTimeout: 0, prepareCacheTTL: Infinity })),
    Effect.provideServiceEffect(Reactivity.Reactivity, Reactivity.make)
  )
