import { existsSync } from "node:fs"
import type * as Flag from "effect/cli/Flag"
import type * as Layer from "effect/Layer"
import type { Store, StoreError } from "../engine/store.ts"
import { optionalText } from "./arguments.ts"
import { UsageError } from "./usage-error.ts"

const defaultFile = ".keyflow/runs.db"

export const storeFlag: Flag.Flag<string | undefined> = optionalText(
  "store",
  "FILE|memory",
  `Where runs are kept (default: KEYFLOW_STORE, or ${defaultFile})`
)

export interface StoreChoice {
  /** Undefined for a store in memory. */
  readonly file: string | undefined
  /** The arguments with which a later command finds the same store. */
  readonly arguments: ReadonlyArray<string>
}

/** Throws a `UsageError`. */
export const chooseStore = (flag: string | undefined): StoreChoice => {
  const given = flag ?? (process.env["KEYFLOW_STORE"] || undefined)
  if (given === undefined) return { file: defaultFile, arguments: [] }
  if (given === "") throw new UsageError({ message: "--store is empty." })
  if (given === "memory" || given === ":memory:") return { file: undefined, arguments: [] }
  // The rest of a URL may hold a password.
  const [scheme] = /^[a-z][a-z\d+.:-]+:\/\//i.exec(given.trim()) ?? []
  if (scheme !== undefined) {
    throw new UsageError({ message: `A ${scheme} store is not supported. Name a SQLite file, or "memory".` })
  }
  return { file: given, arguments: given.startsWith("-") ? [`--store=${given}`] : ["--store", given] }
}

export const isMissing = ({ file }: StoreChoice): boolean => file !== undefined && !existsSync(file)

// One for the process, so that an engine and its triggers meet in it.
let inMemory: Layer.Layer<Store, StoreError> | undefined

/** Unless asked to `create` it, a file that is not there stands for an empty store. */
export const storeLayer = async (store: StoreChoice, create: boolean): Promise<Layer.Layer<Store, StoreError>> =>
  store.file === undefined || (!create && isMissing(store))
    ? (inMemory ??= (await import("../stores/memory.ts")).memory())
    : (await import("../stores/sqlite/index.ts")).sqlite(store.file)
