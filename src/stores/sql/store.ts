import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { StoreService } from "../../engine/store.ts"
import { sqlCache } from "./cache.ts"
import { committer } from "./commit.ts"
import type { Database, Liveness, Parameter } from "./database.ts"
import { groupCommits } from "./group-commit.ts"
import { advance } from "./marks.ts"
import { cancel, inboxes, settle } from "./nudges.ts"
import { ownership } from "./ownership.ts"
import { pruneCache, pruneRuns } from "./prune.ts"
import { due, get, journal, list } from "./reads.ts"
import { toName } from "./rows.ts"
import { allWaits, openWaits } from "./waits.ts"

/** One owner's store. Closing the scope finishes the writes that are queued, and refuses any call after that. */
export const sqlStore = (database: Database, liveness: Liveness): Effect.Effect<StoreService, never, Scope.Scope> =>
  Effect.map(groupCommits(database), (access) => {
    const { read, write, writeInBulk } = access
    const commit = committer(database)
    const makeDue = (now: number, where: string, parameters: ReadonlyArray<Parameter>, summary?: string) =>
      Effect.asVoid(
        write((query) =>
          query(
            `UPDATE runs SET status = 'pending', refused = 0, wake_at = ?, updated_at = ?, summary = coalesce(?, summary) WHERE ${where}`,
            [now, now, summary ?? null, ...parameters]
          )
        )
      )
    return {
      ...ownership(access, liveness),
      commit: (lease, batch) => writeInBulk(commit, { lease, batch }),
      inbox: (lease) =>
        Effect.map(
          read((query) => inboxes(query, [lease.key])),
          (inboxOf) => inboxOf(lease.key)
        ),
      due: (flows, now, limit) => read((query) => due(query, flows, now, limit)),
      reconsider: ({ flow, version }, now) =>
        makeDue(now, "flow = ? AND version = ? AND refused = 1", [toName(flow), version]),
      settle: (...settling) => writeInBulk(settle, settling),
      cancel: (...cancelling) => writeInBulk(cancel, cancelling),
      reopen: (id, now, summary) =>
        makeDue(now, "id = ? AND (status = 'failed' OR refused = 1)", [toName(id)], summary),
      get: (id) => read((query) => get(query, id)),
      list: (filter) => read((query) => list(query, filter)),
      journal: (id, after) => read((query) => journal(query, id, after)),
      waits: (id) => read((query) => openWaits(query, id)),
      allWaits: (filter) => read((query) => allWaits(query, filter)),
      advance: (name, to) => write((query) => advance(query, name, to)),
      prune: (filter, now) =>
        pruneRuns(access, filter).pipe(Effect.tap(pruneCache(access, now)), Effect.tap(database.shrink)),
      cache: sqlCache(access)
    }
  })
