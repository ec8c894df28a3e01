import * as Effect from "effect/Effect"
import type { Created, Lease, NewRun, StoreService } from "../../engine/store.ts"
import { type Bulk, distinctBy, each, overValues, together } from "./bulk.ts"
import { append } from "./commit.ts"
import type { Parameter, Query, Sql } from "./database.ts"
import { getAll } from "./reads.ts"
import { fromName, toName, toOptionalName, toTenant } from "./rows.ts"
import { accept, type Offer, offerOf, releasedOf } from "./shares.ts"
import { changesTexts, reserveTexts, writeTexts } from "./texts.ts"
import { carried, lockThread, passTurn, threadHolder, type ThreadKey, threadKey } from "./threads.ts"

type Creation = Parameters<StoreService["create"]>

/** One creation on its way through the transaction. */
interface Draft {
  readonly creation: Creation
  offer?: Offer | undefined
  lease?: Lease | undefined
  result?: Created | undefined
}

const insertRuns = overValues<Lease>(
  15,
  (values) => `INSERT INTO runs (id, flow, version, created_at, updated_at, summary, status, owner, wake_at, tenant,
      thread, queued, labels, parent, forked_from)
    VALUES ${values} ON CONFLICT (id) DO NOTHING RETURNING key, id, epoch`
)

const insertLabels = overValues(4, (values) => `INSERT INTO labels (run, name, value, started) VALUES ${values}`)

const columnsOf = (run: NewRun, owner: string | null): ReadonlyArray<Parameter> => {
  const queued = run.thread !== undefined
  return [
    toName(run.id),
    toName(run.flow),
    run.version,
    run.createdAt,
    run.createdAt,
    run.summary,
    queued || owner === null ? "pending" : "running",
    queued ? null : owner,
    queued || owner !== null ? null : run.createdAt,
    toTenant(run.tenant),
    toOptionalName(run.thread),
    queued ? 1 : 0,
    run.labels === undefined || Object.keys(run.labels).length === 0 ? null : JSON.stringify(run.labels),
    toOptionalName(run.parent),
    toOptionalName(run.forkedFrom)
  ]
}

/** Makes sure of what a run takes over from others, or else gives the draft its result. */
const reserve = Effect.fnUntraced(function* (query: Query, draft: Draft) {
  const [{ shares, borrowed = [] }] = draft.creation
  draft.offer = shares && (yield* offerOf(query, shares))
  const released = draft.offer === undefined ? [] : releasedOf(draft.offer)
  if ((shares && !draft.offer) || !(yield* reserveTexts(query, borrowed))) draft.result = { gone: true }
  else if (released.length > 0) draft.result = { released }
})

/** In one order, so that owners who want the same threads do not deadlock. */
const threadsOf = (drafts: ReadonlyArray<Draft>): ReadonlyArray<{ key: ThreadKey; members: Array<Draft> }> => {
  const threads = new Map<string, { key: ThreadKey; members: Array<Draft> }>()
  for (const draft of drafts) {
    const [{ flow, thread, tenant }] = draft.creation
    if (thread === undefined) continue
    const key = threadKey(flow, thread, tenant)
    const found = threads.get(threadHolder(key)) ?? { key, members: [] }
    found.members.push(draft)
    threads.set(threadHolder(key), found)
  }
  return [...threads].toSorted(([a], [b]) => (a < b ? -1 : 1)).map(([, thread]) => thread)
}

export const creator = (owner: string, register: (query: Query) => Sql<unknown>): Bulk<Creation, Created> => {
  const beginThread = Effect.fnUntraced(function* (query: Query, key: ThreadKey, members: ReadonlyArray<Draft>) {
    const next = yield* passTurn(query, key, Math.min(...members.map(({ creation: [run] }) => run.createdAt)))
    const first = members.find(({ lease }) => lease !== undefined && lease.key === next)
    if (first?.lease === undefined) return
    first.result = { lease: undefined }
    if (!first.creation[2]) return
    yield* query("UPDATE runs SET status = 'running', owner = ?, wake_at = NULL WHERE key = ?", [
      owner,
      first.lease.key
    ])
    const value = yield* carried(query, key)
    first.result = { lease: first.lease, ...(value !== undefined && { carried: value }) }
  })

  const createAll: Bulk<Creation, Created> = Effect.fnUntraced(function* (
    query: Query,
    creations: ReadonlyArray<Creation>
  ) {
    if (creations.some(([, , own]) => own)) yield* register(query)
    const drafts = creations.map((creation): Draft => ({ creation }))
    for (const draft of drafts) {
      if (draft.creation[0].shares || draft.creation[0].borrowed?.length) yield* reserve(query, draft)
    }
    const wanted = drafts.filter(({ result }) => result === undefined)
    // Before the runs get their keys, which are their order in the thread.
    const threads = threadsOf(wanted)
    const turns = yield* each(query, threads, ({ key }) => lockThread(query, key))
    const inserted = yield* insertRuns(
      query,
      wanted.flatMap(({ creation: [run, , own] }) => columnsOf(run, own ? owner : null))
    )
    const leases = new Map(inserted.map(({ key, id, epoch }) => [fromName(id), { id: fromName(id), key, epoch }]))

    const made: Array<readonly [Lease, Creation]> = []
    for (const draft of wanted) {
      const [{ id, thread }, , own] = draft.creation
      const lease = (draft.lease = leases.get(id))
      // Of two creations with one id, the first has made the run.
      leases.delete(id)
      if (lease === undefined) continue
      made.push([lease, draft.creation])
      draft.result = thread === undefined ? { lease: own ? lease : undefined } : { lease: undefined, queued: true }
      if (draft.offer !== undefined) yield* accept(query, draft.offer, lease.key)
    }
    const parts = [
      append(
        query,
        made.map(([{ key }, [, rows]]) => [key, rows])
      ),
      writeTexts(
        query,
        made.flatMap(([lease, [run]]) => (changesTexts(run) ? [[lease, run] as const] : []))
      ),
      insertLabels(
        query,
        made.flatMap(([{ key }, [{ labels = {}, createdAt }]]) =>
          Object.entries(labels).flatMap(([name, value]) => [key, toName(name), toName(value), createdAt])
        )
      ),
      ...threads.flatMap(({ key, members }, at) => (turns[at]?.busy === 1 ? [] : [beginThread(query, key, members)]))
    ]
    yield* together(query, parts)

    const refused = drafts.filter(({ lease }) => lease === undefined)
    const found = yield* getAll(
      query,
      refused.map(({ creation: [{ id }] }) => id)
    )
    for (const draft of refused) {
      const existing = found.get(draft.creation[0].id)
      // The run that was in the way may have been pruned since.
      draft.result = existing ? { existing } : (draft.result ?? (yield* createAll(query, [draft.creation]))[0])
    }
    return drafts.flatMap(({ result }) => result ?? [])
  })

  // Two forks of one run must not each begin a share of the same step.
  return distinctBy((creation) => creation[0].shares?.source ?? creation, createAll)
}
