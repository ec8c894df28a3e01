// An owner is alive while it holds SQLite's exclusive lock on an empty file beside the store. The kernel frees
// that lock when the process ends, and SQLite tells connections within one process apart.
import { randomBytes } from "node:crypto"
import { existsSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs"
import { basename, dirname } from "node:path"
import type { DatabaseSync } from "node:sqlite"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Liveness } from "../sql/database.ts"
import { nodeSqlite } from "./driver.ts"
import { attempt } from "./errors.ts"

const ownerId = /^[0-9a-f]{16}$/

const lock = (path: string): DatabaseSync => {
  writeFileSync(path, "", { flag: "a", mode: 0o600 })
  const holder = new (nodeSqlite().DatabaseSync)(path)
  try {
    holder.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE")
    return holder
  } catch (error) {
    holder.close()
    throw error
  }
}

// Reading takes a shared lock, so two probes never mistake each other for the owner.
const isLocked = (path: string): boolean => {
  let probe: DatabaseSync | undefined
  try {
    probe = new (nodeSqlite().DatabaseSync)(path, { readOnly: true })
    probe.exec("PRAGMA user_version")
    return false
  } catch {
    return statSync(path, { throwIfNoEntry: false }) !== undefined
  } finally {
    probe?.close()
  }
}

export const ownerLock = (file: string): Effect.Effect<Liveness, never, Scope.Scope> =>
  Effect.gen(function* () {
    const owner = randomBytes(8).toString("hex")
    const pathOf = (id: string) => `${file}-owner-${id}`
    const remove = (id: string) => {
      if (ownerId.test(id)) rmSync(pathOf(id), { force: true })
    }
    let holder: DatabaseSync | undefined

    // A process killed before its first commit leaves a file that no table names. Locks are taken only inside a
    // write transaction, as this runs, so no file here is about to be locked.
    const sweep = () => {
      const prefix = basename(pathOf(""))
      for (const name of readdirSync(dirname(file))) {
        const id = name.slice(prefix.length)
        if (name.startsWith(prefix) && ownerId.test(id) && !isLocked(pathOf(id))) remove(id)
      }
    }
    const letGo = () => {
      holder?.close()
      holder = undefined
    }

    yield* Effect.addFinalizer(() =>
      Effect.ignore(
        attempt(file, () => {
          letGo()
          remove(owner)
        })
      )
    )
    return {
      owner,
      hold: attempt(file, () => {
        // If someone has deleted the file, the others take this owner for dead until it has a new one.
        if (holder !== undefined && existsSync(pathOf(owner))) return
        letGo()
        sweep()
        holder = lock(pathOf(owner))
      }),
      isAlive: (id) => attempt(file, () => isLocked(pathOf(id))),
      clear: (id) => Effect.ignore(attempt(file, () => remove(id)))
    }
  })
