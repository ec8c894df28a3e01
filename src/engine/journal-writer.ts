import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { encodeEntry } from "../journal/encoding.ts"
import type { Entry } from "../journal/entries.ts"
import { toSnapshot } from "../journal/snapshot.ts"
import type { ValueWriter } from "../runtime/value-writer.ts"
import { hasEnded, type RunStatus } from "./status.ts"
import { type Batch, type JournalRow, type Release, type Snapshot, StoreError, type StoreService } from "./store.ts"
import type { Folded } from "./stored-run.ts"
import { whenDone } from "./submitted.ts"

export type Committed = RunStatus | "lost" | StoreError

/** An answer this old may have reached a process that was frozen, and whose lease has ended since. */
const staleAfter = 2000

/** Characters. A row holds the entries of one commit, unless they are more than this. */
const longestRow = 256 * 1024

/** The entries that a run may have with no snapshot: while it runs, and when it leaves memory. */
const [longestRunningTail, longestPausedTail] = [256 * 1024, 8 * 1024]

// These lists mostly hold one item, and an empty array that is pushed to takes room for 17.
const added = <A>(list: Array<A>, item: A): Array<A> => (list.length === 0 ? [item] : (list.push(item), list))

const soon = Promise.resolve()

export interface WriterOptions {
  readonly commit: (batch: Batch) => ReturnType<StoreService["commit"]>
  readonly folded: Folded
  readonly values: ValueWriter
  readonly now: () => number
  /** Is told how each commit went, before those who wait for it are. */
  readonly onCommit: (outcome: Committed) => void
}

/** What the next commit changes beside the journal. */
interface Changes {
  opened?: Array<NonNullable<Batch["opened"]>[number]>
  closed?: Set<string>
  taken?: Array<number>
  borrowed?: ReadonlyArray<string>
  summary?: () => string
}

/**
 * Takes a run's new entries to the store, in order, with one commit in flight at a time. Entries of one turn share a
 * commit: a node's result and the next node's start do.
 */
export class JournalWriter {
  /** The batch that ended the lease. */
  last: Batch | undefined
  readonly #options: WriterOptions
  #lines = ""
  #rows: Array<JournalRow> = []
  #seq: number
  #changes: Changes | undefined
  /** Batches that the store has not confirmed. One that failed is sent again as it was. */
  #unconfirmed: Array<Batch> = []
  #waiters: Array<() => void> = []
  #committing: Array<() => void> | undefined
  #scheduled = false
  #stopped = false

  constructor(options: WriterOptions) {
    this.#options = options
    this.#seq = options.folded.journal.facts.seq
  }

  write(entry: Entry & { readonly time: number }): void {
    if (this.#lines.length > longestRow) this.#endRow()
    this.#lines = this.#lines === "" ? encodeEntry(entry) : `${this.#lines}\n${encodeEntry(entry)}`
    this.#seq++
    this.#schedule()
  }

  get next(): Changes {
    this.#schedule()
    return (this.#changes ??= {})
  }

  /** Ends once all entries so far are on disk, or a commit has failed. */
  readonly flush: Effect.Effect<void> = Effect.callback((resume) => {
    const done = (): void => resume(Effect.void)
    if (!this.#stopped && this.#hasNews) this.#waiters = added(this.#waiters, done)
    else if (!this.#stopped && this.#committing !== undefined) this.#committing.push(done)
    else done()
  })

  /** Commits what is left and ends the lease. After a failure it can be called again, with nothing lost. */
  release(release: Release): Effect.Effect<Committed> {
    return Effect.callback((resume) => {
      const send = (): void => {
        if (this.#unconfirmed.at(-1)?.release === undefined) this.#seal(release)
        this.#send((outcome) => resume(Effect.succeed(outcome)))
      }
      this.#stopped = true
      if (this.#committing === undefined) send()
      else this.#committing.push(send)
    })
  }

  get #hasNews(): boolean {
    return this.#lines !== "" || this.#changes !== undefined
  }

  #endRow(): void {
    this.#rows = added(this.#rows, { seq: this.#seq, entry: this.#lines })
    this.#options.folded.tailSize += this.#lines.length
    this.#lines = ""
  }

  #schedule(): void {
    if (this.#scheduled || this.#committing !== undefined || this.#stopped) return
    this.#scheduled = true
    // Not `queueMicrotask`, which makes an async resource each time.
    void soon.then(this.#sendNews)
  }

  readonly #sendNews = (): void => {
    this.#scheduled = false
    if (this.#stopped || this.#committing !== undefined) return
    this.#seal(undefined)
    this.#send(undefined)
  }

  /** A snapshot waits for a tail in proportion to the last, so all of them cost no more than the journal does. */
  #snapshot(release: Release | undefined): Snapshot | undefined {
    const { folded } = this.#options
    const { tailSize, snapshotSize, journal } = folded
    const most = release ? snapshotSize / 2 || longestPausedTail : Math.max(longestRunningTail, 2 * snapshotSize)
    // A run that has shrunk since its snapshot should not read all of that each time it wakes.
    const outdated = tailSize + (release && snapshotSize > longestPausedTail ? journal.forgotten : 0)
    if (outdated <= most || (release && hasEnded(release))) return undefined
    const state = toSnapshot(journal)
    ;[folded.snapshotSize, folded.tailSize, journal.forgotten] = [state.length, 0, 0]
    return { seq: this.#seq, state }
  }

  #seal(release: Release | undefined): void {
    const { now, values } = this.#options
    if (this.#lines !== "") this.#endRow()
    const changes = this.#changes
    // Every batch has one shape, which keeps the store's code that reads them quick.
    this.#unconfirmed = added(this.#unconfirmed, {
      now: now(),
      rows: this.#rows,
      texts: values.rows.length > 0 ? values.rows.splice(0) : undefined,
      opened: changes?.opened,
      closed: changes?.closed && [...changes.closed],
      summary: changes?.summary?.(),
      taken: changes?.taken,
      borrowed: changes?.borrowed,
      snapshot: this.#snapshot(release),
      release
    })
    this.#rows = []
    this.#changes = undefined
  }

  #send(done: ((outcome: Committed) => void) | undefined): void {
    this.#committing = this.#waiters
    this.#waiters = []
    this.#commit(this.#unconfirmed[0]!, done)
  }

  /** Goes on until every batch is confirmed, or one is not. */
  #commit(batch: Batch, done: ((outcome: Committed) => void) | undefined): void {
    const { commit, now } = this.#options
    const sentAt = performance.now()
    whenDone(commit(batch), (exit) => {
      const outcome = outcomeOf(exit)
      const isOwn = batch === this.#unconfirmed[0]
      if (isOwn && typeof outcome === "string") {
        this.#unconfirmed.shift()
        if (batch.release !== undefined) this.last = batch
      }
      const isStale = isOwn && performance.now() - sentAt > staleAfter
      const next = this.#unconfirmed[0] ?? (isStale ? { now: now(), rows: [] } : undefined)
      if (outcome === "running" && next !== undefined) this.#commit(next, done)
      else this.#sent(outcome, done)
    })
  }

  #sent(outcome: Committed, done: ((outcome: Committed) => void) | undefined): void {
    const waiters = this.#committing!
    this.#committing = undefined
    if (outcome !== "running") {
      this.#stopped = true
      waiters.push(...this.#waiters.splice(0))
    }
    this.#options.onCommit(outcome)
    done?.(outcome)
    for (const waiter of waiters) waiter()
    if (this.#hasNews) this.#schedule()
  }
}

const outcomeOf = (exit: Exit.Exit<RunStatus | "lost", StoreError>): Committed => {
  if (Exit.isSuccess(exit)) return exit.value
  const cause = Cause.squash(exit.cause)
  return cause instanceof StoreError ? cause : new StoreError({ message: "The store stopped during a commit.", cause })
}
