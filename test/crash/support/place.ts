import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { basename, join } from "node:path"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { sqlite } from "../../../src/stores/sqlite/index.ts"

/** A new store and ledger. It is plain data, so that other processes can be told of it. */
export interface Place {
  readonly folder: string
  readonly address: string
  readonly ledger: string
}

let server: string | undefined

/** From now on, a new place is a schema of this PostgreSQL database, and not a SQLite file. */
export const placeStoresOn = (url: string) => {
  server = url
}

export const isOnPostgres = ({ address }: Place) => address.startsWith("postgres://")

const loadPostgres = Effect.promise(() => import("../../../src/stores/postgres/index.ts"))

/** The one place where these tests choose a store. Each build of the Layer is an owner of its own. */
export const storeAt = (place: Place) =>
  isOnPostgres(place)
    ? Layer.unwrap(Effect.map(loadPostgres, ({ postgres }) => postgres(place.address)))
    : sqlite(place.address)

export const newPlace = (): Place & Disposable => {
  const folder = mkdtempSync(join(tmpdir(), "keyflow-crash-"))
  return {
    folder,
    address: server ? `${server}?schema=${basename(folder)}` : join(folder, "store", "runs.db"),
    ledger: join(folder, "ledger.jsonl"),
    [Symbol.dispose]: () => rmSync(folder, { recursive: true, force: true })
  }
}
