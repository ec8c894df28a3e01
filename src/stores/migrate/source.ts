import { existsSync, realpathSync, statSync } from "node:fs"
import type { DatabaseSync } from "node:sqlite"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { StoreError } from "../../engine/store.ts"
import { whenUnlocked } from "../sqlite/database.ts"
import { nodeSqlite } from "../sqlite/driver.ts"
import { attempt, unusable } from "../sqlite/errors.ts"

export const patience = 30_000

/** The store that is moved. Its connection is the driver's own, which can give rows one at a time. */
export interface Source {
  readonly file: string
  readonly database: DatabaseSync
}

/** The real path of a store's file. Opening one that is missing or empty would make a store of it. */
export const findFile = (file: string): Effect.Effect<string, StoreError> =>
  attempt(file, () => {
    if (!existsSync(file)) throw unusable(file, "there is no such file")
    if (!statSync(file).isFile() || statSync(file).size === 0) throw unusable(file, "it is not a keyflow store")
    return realpathSync(file)
  })

/** Keeps every other writer out, until a COMMIT or the end of the scope, which rolls back. */
export const lockFile = Effect.fnUntraced(function* (file: string): Effect.fn.Return<Source, StoreError, Scope.Scope> {
  const database = yield* Effect.acquireRelease(
    attempt(file, () => new (nodeSqlite().DatabaseSync)(file)),
    (opened) => Effect.sync(() => opened.close())
  )
  yield* whenUnlocked(
    file,
    patience,
    attempt(file, () => database.exec("PRAGMA synchronous = FULL; BEGIN IMMEDIATE"))
  )
  return { file, database }
})

/** The first column of each row. */
export const valuesOf = ({ file, database }: Source, select: string): Effect.Effect<Array<unknown>, StoreError> =>
  attempt(file, () =>
    database
      .prepare(select)
      .all()
      .map((row) => Object.values(row)[0])
  )
