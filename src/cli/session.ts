import * as Predicate from "effect/Predicate"
import { type OpenEngine, openEngine } from "../index.ts"
import type { LoadedFlow } from "./load.ts"
import { Refusal } from "./refusal.ts"
import { missingFile, type StoreChoice, storeLayer } from "./store.ts"

/** A run is often looked for in the wrong folder, so its absence says where the store is. */
export const placeInStore = (error: unknown, store: StoreChoice): unknown => {
  if (!Predicate.isTagged(error, "NoSuchRun") || !(error instanceof Error)) return error
  const missing = missingFile(store)
  const place = store.kind === "sqlite" ? store.file : store.kind === "memory" ? "in memory" : "in PostgreSQL"
  const where = missing === undefined ? `The store is ${place}.` : `There is no store at ${missing}.`
  return new Refusal({ reportAs: error._tag, message: `${error.message} ${where}` })
}

/** Opens the store for a command that runs no node. It builds no services, and creates no file. */
export const withStore = async <A>(
  store: StoreChoice,
  use: (engine: OpenEngine<never>) => Promise<A>,
  flows: ReadonlyArray<LoadedFlow> = []
): Promise<A> => {
  const engine = await openEngine({ flows, store: await storeLayer(store, false), recover: false })
  try {
    return await use(engine)
  } catch (error) {
    throw placeInStore(error, store)
  } finally {
    await engine.close()
  }
}
