import * as Context from "effect/Context"
import * as Data from "effect/Data"
import type * as Effect from "effect/Effect"
import type { NodeCache } from "../runtime/shared.ts"
import type { Placement } from "./placement.ts"
import type { EndedStatus, RunStatus } from "./status.ts"
import type {
  Amendment,
  Batch,
  ChunkPosition,
  ChunkRow,
  Claim,
  Created,
  Deleted,
  DeleteTarget,
  DueRun,
  FoundWait,
  FlowVersion,
  Inbox,
  JournalRow,
  Known,
  Lease,
  NewRun,
  OpenWait,
  RunFilter,
  RunOutcome,
  RunRow,
  RunSelection,
  Settled,
  StoredState,
  TextRow,
  WaitFilter
} from "./store-data.ts"

export type * from "./store-data.ts"

/** The store cannot be opened, read or written. The message names the cause, such as a full disk. */
export class StoreError extends Data.TaggedError("StoreError")<{
  readonly message: string
  readonly cause?: unknown
  /** The store refuses this write for what it holds, and so would refuse it again. */
  readonly permanent?: boolean
}> {}

type Result<A> = Effect.Effect<A, StoreError>

/**
 * Where runs are kept. Each build of a store's Layer is one owner, which lives until its scope closes or its
 * process dies. Every method is atomic, and safe beside other owners in this and other processes.
 */
export interface StoreService {
  /** Adds a run: `running` and leased if `own`, or else `pending` and due. In a thread, it first waits for its turn. */
  readonly create: (run: NewRun, journal: ReadonlyArray<JournalRow>, own: boolean) => Result<Created>
  /** Takes a run that has no owner and is due at `now`, and makes it `running`. */
  readonly claim: (id: string, now: number, known?: Known) => Result<Claim | undefined>
  /** Makes a run `pending` and due if this owner has it. A `create` or `claim` that failed may have gone through. */
  readonly disown: (id: string, now: number) => Result<void>
  /** Gives the run's status afterwards, or `lost`, having written nothing, if the lease has ended. */
  readonly commit: (lease: Lease, batch: Batch) => Result<RunStatus | "lost">
  /** With only the messages after the position `after`. */
  readonly inbox: (lease: Lease, after?: number) => Result<Inbox>
  /**
   * Gives a step up, and tells whether no other run holds it, so that this one must undo it. Asking again gives the
   * same. A holder that completed holds for ever. Under a lease that has ended, it changes nothing and gives false.
   */
  readonly leave: (lease: Lease, step: string) => Result<boolean>
  /** The runs of this owner with any deliveries since they were claimed. A claim sets `deliveries` to 0. */
  readonly withDeliveries: Result<ReadonlyArray<{ readonly id: string; readonly deliveries: number }>>
  /** The leases that this owner still has. One that was frozen or cut off may have lost some without knowing. */
  readonly owned: Result<ReadonlyArray<Pick<Lease, "key" | "epoch">>>
  /**
   * These flows' runs that `claim` would take, longest due first. Where there are more than `limit`, each tenant gets
   * a share of it.
   */
  readonly due: (flows: ReadonlyArray<FlowVersion>, now: number, limit: number) => Result<ReadonlyArray<DueRun>>
  /** Makes the runs of dead owners `pending` and due. An owner that is only busy is never dead. */
  readonly reap: (now: number) => Result<void>
  /** Makes due the `pending` runs that are not due by `latest`: a clock that was ahead has given them their time. */
  readonly bringForward: (latest: number, now: number) => Result<void>
  /** Makes the refused runs of a flow due. */
  readonly reconsider: (flow: FlowVersion, now: number) => Result<void>

  /**
   * Settles a wait once, which counts as a delivery; a `paused` run becomes `pending` and due.
   * - `answer`: the wait must be open, and `now` before its deadline.
   * - `early`: the same, or else the wait has never been opened and the run has not ended.
   * - `expiry`: the wait must be open. The owner sends this itself, so it is no delivery.
   */
  readonly settle: (
    id: string,
    path: string,
    settlement: string,
    how: "answer" | "early" | "expiry",
    now: number
  ) => Result<Settled>
  /** Asks a run that has not ended to cancel, which is a delivery as `settle` is. */
  readonly cancel: (id: string, now: number) => Result<void>
  /** Queues a message, which is a delivery as `settle` is. An id counts once in a run. A missing run has `ended`. */
  readonly send: (
    id: string,
    message: { readonly signal: string; readonly id?: string | undefined; readonly body: string },
    now: number
  ) => Result<"queued" | "repeated" | "ended">
  /**
   * Makes a `failed` or a refused run `pending`, and due once it has its thread's turn. Leaves any other as it is.
   * With `unlessOvertaken` it gives false, and changes nothing, if another run of the thread has had the turn since.
   */
  readonly reopen: (id: string, now: number, summary?: string, unlessOvertaken?: boolean) => Result<boolean>
  /** Whether another run of its thread has had the turn since this one. */
  readonly overtaken: (id: string) => Result<boolean>
  /** Appends to a run that has no owner, has not ended and whose last row is `afterSeq`. A refused run becomes due. */
  readonly amend: (id: string, amendment: Amendment, now: number) => Result<boolean>

  readonly get: (id: string) => Result<RunRow | undefined>
  /** Newest first. */
  readonly list: (filter: RunFilter) => Result<ReadonlyArray<RunRow>>
  /** Oldest first, from the one after the last of the page before. */
  readonly outcomes: (
    selection: RunSelection,
    after: RunOutcome | undefined,
    limit: number
  ) => Result<ReadonlyArray<RunOutcome>>
  readonly state: (id: string, known?: Known) => Result<StoredState | undefined>
  /** A run's rows with a `seq` above `after`, in order. */
  readonly journal: (id: string, after: number, limit?: number) => Result<ReadonlyArray<JournalRow>>
  /** These texts, and the chain of each one's `uses[0]`, once each and in any order. */
  readonly texts: (ids: ReadonlyArray<string>) => Result<ReadonlyArray<TextRow>>
  /** The rows of what a run has streamed that end after this position, in order. */
  readonly chunks: (id: string, after: ChunkPosition) => Result<ReadonlyArray<ChunkRow>>
  /** Deletes the chunks that were written before one time, and those of runs that stopped before another. */
  readonly dropChunks: (times: { readonly writtenBefore: number; readonly stoppedBefore: number }) => Result<void>
  readonly carried: (flow: string, thread: string, tenant: string | undefined) => Result<string | undefined>
  /** A run's open waits, in the order in which they were opened. */
  readonly waits: (id: string) => Result<ReadonlyArray<OpenWait>>
  /** Those of them at these paths, in any order. `key` is the run's. */
  readonly waitsAt: (key: number, paths: ReadonlyArray<string>) => Result<ReadonlyArray<OpenWait>>
  /** The open waits of all runs, newest first. */
  readonly allWaits: (filter: WaitFilter) => Result<ReadonlyArray<FoundWait>>
  readonly countWaits: (filter: WaitFilter) => Result<number>
  /** Raises the number kept under this name to `to`, and gives what it was: how far a schedule has come. */
  readonly advance: (name: string, to: number) => Result<number | undefined>
  /** Deletes runs of these statuses last changed before `before`, and expired cache entries, and gives the space back. */
  readonly prune: (
    filter: RunSelection & { readonly before: number; readonly statuses: ReadonlyArray<EndedStatus> },
    now: number
  ) => Result<number>
  /** Deletes runs with their cached results and what they left a thread to carry, unless one has not ended. */
  readonly delete: (target: DeleteTarget) => Result<Deleted>
  readonly cache: NodeCache
  /** The engine is closing: from now on, calls should give up soon on a server that is away. */
  readonly shortenRetries?: (() => void) | undefined
  readonly placement?: Placement | undefined
}

/** The service that `Engine.layer` needs. `sqlite`, `postgres`, `cluster` and `memory` each give its Layer. */
export class Store extends Context.Service<Store, StoreService>()("keyflow/Store") {}
