import { isDeepStrictEqual } from "node:util"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type * as Fiber from "effect/Fiber"
import * as Tracer from "effect/Tracer"
import type { FlowGraph, Labels } from "../graph/graph.ts"
import { signatureOf } from "../graph/signature.ts"
import type { Entry } from "../journal/entries.ts"
import type { EventBody, FlowEvent } from "../journal/events.ts"
import type { Journal } from "../journal/journal.ts"
import type { Deadlines } from "../runtime/deadlines.ts"
import { execute } from "../runtime/execute.ts"
import type { Asked, Host, LastEntry, Settlement } from "../runtime/host.ts"
import type { Permits } from "../runtime/permits.ts"
import { type RunOptions, RunState } from "../runtime/run-state.ts"
import { cellsOf, ValueReader } from "../runtime/run-values.ts"
import { linkTo } from "../runtime/spans.ts"
import { ValueWriter } from "../runtime/value-writer.ts"
import type { Cells } from "../values/cell.ts"
import type { ChunkWriter } from "./chunks.ts"
import { type Committed, JournalWriter, type WriterOptions } from "./journal-writer.ts"
import type { LongTexts } from "./long-texts.ts"
import { Mailbox, stepAside } from "./mailbox.ts"
import { toOpenWait } from "./open-waits.ts"
import { faultOf } from "./refusal.ts"
import { hasEnded } from "./status.ts"
import { type Inbox, type Lease, type Release, type RunRow, StoreError, type StoreService } from "./store.ts"
import type { Folded } from "./stored-run.ts"
import { errorSummary, lastingPart, outputSummary, spendingSummary, type Summary } from "./summary.ts"
import { handOn, takeOver } from "./threads.ts"

/** A run that this engine has the lease of. */
export interface Leased {
  readonly flow: FlowGraph
  readonly lease: Lease
  readonly run: Pick<RunRow, "tenant" | "thread" | "labels">
  readonly folded: Folded
  readonly summary: Summary
  /** The input of a run that has just been started here, which saves reading it back. */
  readonly input?: Cells | undefined
  readonly inbox?: Inbox | undefined
  /** What its thread carries: the JSON of a `Carried`. */
  readonly carried?: string | undefined
}

/** What an engine gives each of its runs. */
export interface Surroundings {
  readonly store: StoreService
  readonly chunks: ChunkWriter
  readonly texts: LongTexts
  readonly suspects: Permits
  readonly deadlines: Deadlines
  readonly options: RunOptions
  readonly cacheScope: string
  readonly spawn: (parent: ActiveRun, flow: FlowGraph, input: Cells, id: string) => Effect.Effect<unknown, unknown>
  readonly onCommit: () => void
  /** The run stays in memory only for a near timer, and so could give up its slot. */
  readonly onIdle?: (() => void) | undefined
  readonly onPassing: (event: FlowEvent, after: number) => void
}

/** A run stays in memory for a timer this near, which costs less than a pause. */
const nearTimer = 2000

/** How long a run that has been asked to step aside stays out of memory. */
const asideFor = 1000

/** A run in one engine's memory: from when it is taken up until it ends, pauses or is suspended. */
export class ActiveRun implements Host {
  readonly lease: Lease
  readonly journal: Journal
  readonly reader: ValueReader
  readonly writer: ValueWriter
  readonly mail: Mailbox = new Mailbox()
  readonly tenant: string | undefined
  readonly labels: Labels
  readonly cacheScope: string
  readonly pausedAt: number
  readonly suspects: Permits
  readonly deadlines: Deadlines
  readonly flush: Effect.Effect<void>
  readonly run: RunState
  /** How the last commit went. */
  outcome: Committed = "running"
  /** What kept the run from reading its store, if anything did. */
  failure: StoreError | undefined
  readonly #leased: Leased
  readonly #around: Surroundings
  readonly #commits: JournalWriter
  readonly #summary: Summary
  #idle = false
  #checking = false
  #asked = false
  #valueSize = 0
  #pausedUntil: number | undefined
  #release: Release | undefined

  constructor(leased: Leased, around: Surroundings, fiber: Fiber.Fiber<unknown, unknown>) {
    const { flow, lease, run: row, folded, inbox } = leased
    const { chunks, texts } = around
    const { journal } = folded
    const { status, signature, upgradedAt = 0 } = journal.facts
    this.#leased = leased
    this.#around = around
    this.#summary = lastingPart(leased.summary)
    this.lease = lease
    this.journal = journal
    this.tenant = row.tenant
    this.labels = row.labels
    this.cacheScope = around.cacheScope
    this.suspects = around.suspects
    this.deadlines = around.deadlines
    this.pausedAt =
      status?.type === "paused" && signature === signatureOf(flow) && status.seq > upgradedAt ? status.seq : 0
    this.reader = new ValueReader(flow, journal, (refs) => {
      for (const { length } of refs) this.#valueSize += length
      return this.#orSuspend(texts.load(refs, this.flush))
    })
    const secrets = { salt: journal.created.salt, nonce: journal.nonce }
    this.writer = new ValueWriter(secrets, this.reader.refs, (id, text) => {
      this.#valueSize += text.length
      texts.remember(id, text)
    })
    const onCommit = (outcome: Committed): void => {
      this.outcome = outcome
      if (outcome !== "running" || (this.#asked && this.run.inFlight === 0)) this.run.suspend()
      around.onCommit()
    }
    const commit: WriterOptions["commit"] = (batch) => chunks.commit(lease, batch)
    this.#commits = new JournalWriter({ commit, folded, values: this.writer, now: () => this.run.now, onCommit })
    this.flush = this.#commits.flush
    this.run = new RunState(flow, { ...around.options, runId: lease.id }, fiber, this)
    journal.listener = {
      closed: (wait) => {
        ;(this.#commits.next.closed ??= new Set()).add(wait)
        this.mail.close(wait)
      }
    }
    if (inbox !== undefined) this.#deliver(inbox)
  }

  /** Runs until the run leaves memory and the store has been told, or could not be. */
  get work(): Effect.Effect<void> {
    const { flow, carried, input: given } = this.#leased
    const { root, facts, created } = this.journal
    const running = Effect.suspend(() => {
      const input = cellsOf([...flow.input, ...(flow.carry ?? [])].map(({ name }) => [name, root.own?.get(name)]))
      return execute(this.run, given ? this.reader.withKnown(input, given) : input, undefined)
    })
    const isFirst = carried !== undefined && facts.status?.type === "created"
    const ended = Effect.map(
      Effect.exit(isFirst ? Effect.andThen(Effect.exit(this.#takeOver(carried)), running) : running),
      (exit) => {
        if (this.#release === undefined && Exit.isFailure(exit)) this.outcome = faultOf(Cause.squash(exit.cause))
      }
    )
    const trace = facts.trace ?? created.trace
    return trace === undefined ? ended : Effect.provideService(ended, Tracer.ParentSpan, Tracer.externalSpan(trace))
  }

  /** Journals what the thread carries. */
  #takeOver(carried: string): Effect.Effect<void> {
    const { flow, salt } = this.run
    return Effect.map(this.#orSuspend(takeOver(this.#around.texts, flow, carried, salt)), ({ entry, borrowed }) => {
      this.#commits.next.borrowed = borrowed
      this.run.record(entry)
    })
  }

  /** Fetches what has been sent to the run. A failure is left for the next delivery or commit to meet. */
  get refresh(): Effect.Effect<void> {
    const delivered = Effect.map(this.#around.store.inbox(this.lease, this.mail.position), (inbox) => {
      if (this.run.suspended || this.#release !== undefined) return
      if (!this.#deliver(inbox)) return
      this.#asked = true
      this.run.drain()
      if (this.run.inFlight === 0) this.run.suspend()
    })
    return Effect.ignore(delivered)
  }

  /** Tells whether the run has been asked to step aside. */
  #deliver(inbox: Inbox): boolean {
    // Nothing stops a rollback.
    if (inbox.cancelled && !this.run.cancelled && this.journal.facts.rollback === undefined) this.run.cancel()
    this.mail.deliver(inbox, (wait) => this.journal.askingAt(wait) !== undefined)
    let asked = false
    for (let request; (request = this.mail.nextMessage(stepAside));) asked = this.take(request.message!)
    return asked
  }

  /** What the commit that ended the run has made of its row. */
  get ending(): Pick<RunRow, "key" | "status" | "wakeAt" | "updatedAt" | "summary"> | undefined {
    const { release, now, summary } = this.#commits.last ?? {}
    if (release === undefined || release.status !== this.outcome || !hasEnded(release)) return undefined
    return { key: this.lease.key, status: release.status, wakeAt: null, updatedAt: now!, summary: summary! }
  }

  /** Tells the store how the run left memory. After a store error, call it until it works. */
  get release(): Effect.Effect<Committed> {
    return this.#release === undefined ? Effect.succeed(this.outcome) : this.#commits.release(this.#release)
  }

  /** A run that cannot reach its store stops where it stands, and is taken up again. */
  #orSuspend<A>(effect: Effect.Effect<A, StoreError>): Effect.Effect<A> {
    return Effect.catch(effect, (error) => {
      this.failure = error
      this.run.suspend()
      return Effect.interrupt
    })
  }

  begin(span: Tracer.Span | undefined): EventBody {
    const { run } = this
    const { status, signature, spending } = this.journal.facts
    const started = status?.type === "created" || status?.type === "forked"
    const event = { type: started ? "run.started" : "run.resumed", version: run.flow.version } as const
    // What its thread carries could not be read, and must be when it next begins.
    if (this.failure !== undefined) return event
    const changed = signature !== signatureOf(run.flow) && { signature: signatureOf(run.flow) }
    run.record({ type: "active", path: "", ...(span && { trace: linkTo(span) }), ...changed })
    if (status?.type === "ended") run.record({ type: "reopened", path: "" })
    if (span !== undefined && this.#summary.traceId === undefined) this.#summarize({ traceId: span.traceId })
    const { budget } = this.#summary
    if (budget !== undefined && !isDeepStrictEqual(budget, spending.budget))
      run.record({ type: "budget", path: "", budget })
    return event
  }

  write(entry: Entry & { readonly time: number }): void {
    this.#commits.write(entry)
    if (entry.type === "usage") this.#summarize({})
    if (entry.type === "rollback" && this.journal.root.owes > 0) this.#summarize({ rolledBack: true })
  }

  #summarize(more: Summary): void {
    const summary = Object.assign(this.#summary, more)
    this.#commits.next.summary = () =>
      JSON.stringify(Object.assign(summary, spendingSummary(this.journal.facts.spending)))
  }

  open(wait: string, asked: Asked, afresh: boolean): void {
    if (afresh) this.mail.discard(wait)
    const { next } = this.#commits
    // The store never sees it closed, and so will not deliver again an answer that the mailbox has let go.
    if (next.closed?.delete(wait)) this.mail.seen = -1
    ;(next.opened ??= []).push({ ...toOpenWait(wait, asked, this.writer), ...(afresh && { afresh }) })
  }

  settle(wait: string, offered: Settlement): Effect.Effect<void> {
    const [{ store }, text] = [this.#around, JSON.stringify(offered)]
    this.mail.give(wait, offered)
    this.mail.settling.add(wait)
    let settlement: Settlement | undefined
    const settled = Effect.andThen(this.flush, () =>
      this.run.suspended
        ? Effect.interrupt
        : this.#orSuspend(store.settle(this.lease.id, wait, text, "expiry", this.run.now))
    )
    return Effect.ensuring(
      Effect.map(
        settled,
        (result) => void (settlement = result.outcome === "taken" ? JSON.parse(result.settlement) : offered)
      ),
      Effect.sync(() => this.mail.settle(wait, settlement, offered))
    )
  }

  take(message: number): boolean {
    return this.mail.take(message) && (this.#commits.next.taken ??= []).push(message) > 0
  }

  leave(step: string): Effect.Effect<boolean> {
    // Or a crash could bring back a run that goes on, and needs the step.
    return Effect.andThen(this.flush, () =>
      this.run.suspended ? Effect.interrupt : this.#orSuspend(this.#around.store.leave(this.lease, step))
    )
  }

  spawn(flow: FlowGraph, input: Cells, id: string): Effect.Effect<void, unknown> {
    const started = Effect.asVoid(this.#around.spawn(this, flow, input, id))
    return Effect.catch(started, (error) =>
      error instanceof StoreError ? this.#orSuspend(Effect.fail(error)) : Effect.fail(error)
    )
  }

  idle(idle: boolean): void {
    this.#idle = idle
    if (!idle || this.#checking) return
    this.#checking = true
    setImmediate(() => {
      this.#checking = false
      if (!this.#pause(nearTimer) && this.#idle) this.#around.onIdle?.()
    })
  }

  /** Pauses the run if it is only waiting, however near its timer is, and tells whether it has. */
  yieldSlot(): boolean {
    return !this.#checking && this.#pause(0)
  }

  #pause(near: number): boolean {
    const { run } = this
    if (!this.#idle || run.suspended || this.#release !== undefined) return false
    // A lane that has been answered or cancelled may not have woken yet.
    if (this.mail.hasUnread || (run.cancelled && this.journal.facts.rollback === undefined))
      return (this.idle(true), false)
    const wakeAt = run.timers.values().reduce((soonest, { until }) => Math.min(soonest, until), Infinity)
    if (wakeAt <= run.now + near || (near > 0 && run.timers.values().some(({ stays }) => stays))) return false
    this.#pausedUntil = wakeAt
    run.suspend()
    return true
  }

  passing(event: FlowEvent): void {
    this.#around.onPassing(event, this.journal.facts.seq)
  }

  finish(ended: LastEntry | undefined, keys: Cells | undefined): Effect.Effect<LastEntry> {
    const { run, journal } = this
    const until = this.#pausedUntil
    const { folded, run: row, carried } = this.#leased
    const suspended: LastEntry = { type: "suspended", path: "" }
    const entry: LastEntry =
      ended ??
      (until === undefined ? suspended : { type: "paused", path: "", ...(until < Infinity && { wakeAt: until }) })
    if (journal.facts.status?.type === "active") run.record(entry)
    journal.listener = {}
    folded.valueSize = Math.max(folded.valueSize, this.#valueSize)
    const failure = entry.type === "ended" ? entry.failure : undefined
    this.#summarize(keys ? outputSummary(run.flow, keys, this.writer) : { error: failure && errorSummary(failure) })
    const status = entry.type === "ended" ? entry.status : entry.type === "paused" ? "paused" : "pending"
    const wakeAt = status === "pending" ? run.now + (this.#asked ? asideFor : 0) : (until ?? Infinity)
    const timer = wakeAt < Infinity ? Math.min(wakeAt, Number.MAX_SAFE_INTEGER) : null
    const carry = keys && row.thread !== undefined ? handOn(this.writer, run.flow, carried, keys) : undefined
    this.#release = { status, wakeAt: timer, seen: this.mail.seen, carry }
    return Effect.map(this.release, (outcome) =>
      outcome === "lost" || typeof outcome !== "string" ? suspended : entry
    )
  }
}
