import * as Context from "effect/Context"
import * as Layer from "effect/Layer"
import { memoryCache, NodeCache } from "./node/cache-store.ts"

/** The process's breakers and limits, by kind and name, each with the settings that it was made from. */
export type Named = Map<string, { readonly settings: string; readonly instance: unknown }>

export const Named: Context.Reference<Named> = Context.Reference("keyflow/Named", {
  defaultValue: (): Named => new Map()
})

/** Breakers, limits and a cache that no other run shares. */
export const freshShared: Layer.Layer<never> = Layer.mergeAll(
  Layer.sync(Named, (): Named => new Map()),
  Layer.sync(NodeCache, memoryCache)
)

/** The breaker or limit of this name. Throws if it exists with other settings, since one of them would be ignored. */
export const sharedInstance = <Settings extends { readonly name: string }, Instance>(
  named: Named,
  kind: "breaker" | "limit",
  options: Settings,
  make: (options: Settings) => Instance
): Instance => {
  const [key, settings] = [`${kind} "${options.name}"`, JSON.stringify(options)]
  let entry = named.get(key)
  if (entry === undefined) named.set(key, (entry = { settings, instance: make(options) }))
  if (entry.settings !== settings) {
    throw new Error(`The ${key} is already in use with other settings: ${entry.settings}. Share one definition of it.`)
  }
  // The key holds the kind, and each kind has one maker.
  return entry.instance as Instance
}
