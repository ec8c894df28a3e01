import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { sqlite } from "../../../src/stores/sqlite/index.ts"

/** A new store and ledger. It is plain data, so that other processes can be told of it. */
export interface Place {
  readonly folder: string
  readonly address: string
  readonly ledger: string
}

/** The one place where these tests choose a store. Each build of the Layer is an owner of its own. */
export const storeAt = ({ address }: Place) => sqlite(address)

export const newPlace = (): Place & Disposable => {
  const folder = mkdtempSync(join(tmpdir(), "keyflow-crash-"))
  return {
    folder,
    address: join(folder, "store", "runs.db"),
    ledger: join(folder, "ledger.jsonl"),
    [Symbol.dispose]: () => rmSync(folder, { recursive: true, force: true })
  }
}
