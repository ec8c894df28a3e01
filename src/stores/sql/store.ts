import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { StoreService } from "../../engine/store.ts"
import { sqlCache } from "./cache.ts"
import { dropChunks, readChunks } from "./chunks.ts"
import { committer } from "./commit.ts"
import type { Database, Liveness } from "./database.ts"
import { list, outcomes } from "./find.ts"
import { groupCommits } from "./group-commit.ts"
import { advance } from "./marks.ts"
import { cancel, inboxes, send, settle } from "./inbox.ts"
import { ownership } from "./ownership.ts"
import { deleteTarget, pruneCache, pruneRuns } from "./prune.ts"
import { due, get, journal, state } from "./reads.ts"
import { amend, makeDue, reopen } from "./reopen.ts"
import { toName } from "./rows.ts"
import { leave } from "./shares.ts"
import { readTexts } from "./texts.ts"
import { carried, overtaken, threadKey } from "./threads.ts"
import { allWaits, countWaits, openWaits, openWaitsAt } from "./waits.ts"

/** One owner's store. Closing the scope finishes the writes that are queued, and refuses any call after that. */
export const sqlStore = (database: Database, liveness: Liveness): Effect.Effect<StoreService, never, Scope.Scope> =>
  Effect.map(groupCommits(database), (access) => {
    const { read, write, writeInBulk } = access
    return {
      ...ownership(access, liveness),
      commit: committer(database, access),
      leave: (lease, step) => write((query) => leave(query, lease, step)),
      inbox: (lease, after) =>
        Effect.map(
          read((query) => inboxes(query, [lease.key], after)),
          (inboxOf) => inboxOf(lease.key)
        ),
      due: (flows, now, limit) => read((query) => due(query, flows, now, limit)),
      reconsider: ({ flow, version }, now) =>
        Effect.asVoid(
          write((query) =>
            query(`${makeDue} WHERE flow = ? AND version = ? AND refused = 1`, [now, now, toName(flow), version])
          )
        ),
      bringForward: (latest, now) => {
        const isAhead = "status = 'pending' AND wake_at > ?"
        // Looking first keeps this from taking the write lock.
        return Effect.flatMap(
          read((query) => query(`SELECT 1 FROM runs WHERE ${isAhead} LIMIT 1`, [latest])),
          (found) =>
            found.length === 0
              ? Effect.void
              : write((query) => query(`UPDATE runs SET wake_at = ? WHERE ${isAhead}`, [now, latest]))
        )
      },
      settle: (...settling) => writeInBulk(settle, settling),
      cancel: (...cancelling) => writeInBulk(cancel, cancelling),
      send: (...sending) => writeInBulk(send, sending),
      overtaken: (id) => read((query) => overtaken(query, id)),
      reopen: (...reopening) => write((query) => reopen(query, ...reopening)),
      amend: (...amending) => write((query) => amend(query, ...amending)),
      get: (id) => read((query) => get(query, id)),
      list: (filter) => read((query) => list(query, filter)),
      outcomes: (selection, after, limit) => read((query) => outcomes(query, selection, after, limit)),
      state: (id, known) => read((query) => state(query, id, known)),
      journal: (id, after, limit) => read((query) => journal(query, id, after, limit)),
      texts: (ids) => read((query) => readTexts(query, ids)),
      chunks: (id, after) => read((query) => readChunks(query, id, after)),
      dropChunks: (times) => dropChunks(access, times),
      carried: (...thread) => read((query) => carried(query, threadKey(...thread))),
      waits: (id) => read((query) => openWaits(query, id)),
      waitsAt: (key, paths) => read((query) => openWaitsAt(query, key, paths)),
      allWaits: (filter) => read((query) => allWaits(query, filter)),
      countWaits: (filter) => read((query) => countWaits(query, filter)),
      advance: (name, to) => write((query) => advance(query, name, to)),
      prune: (filter, now) =>
        pruneRuns(access, filter).pipe(Effect.tap(pruneCache(access, now)), Effect.tap(database.shrink)),
      delete: (target) =>
        Effect.tap(deleteTarget(access, target), (deleted) =>
          "count" in deleted ? (database.erase ?? database.shrink) : Effect.void
        ),
      cache: sqlCache(access)
    }
  })
