import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import type { Labels, NodeStep, Values, Write } from "../../graph/graph.ts"
import type { Charge, Claim, ModelStep, Room } from "../../graph/model-work.ts"
import { countSpent, type Spent, unknownUsage, type Usage } from "../../graph/usage.ts"
import { BudgetExceeded } from "../../journal/errors.ts"
import { catching } from "../../journal/failure.ts"
import { isSpent } from "../../journal/spending.ts"
import { memoize } from "../../memoize.ts"
import { elementOf } from "../../values/ast.ts"
import { type Cell, elementCodec, ListCell, makeCell, TextCell } from "../../values/cell.ts"
import { codecOf } from "../../values/codec.ts"
import { FieldMisfit } from "../../values/fields.ts"
import type { Call } from "../frame.ts"
import { idempotencyKeyOf } from "../run-state.ts"
import { complaintAbout, invalidWrite } from "./contract.ts"

/** An attempt in flight, as its `step` sees it. */
export interface Attempt {
  readonly number: number
  readonly signal: AbortSignal
  readonly over: boolean
  /** Stops the attempt's timeout for as long as `waiting` takes. */
  untimed<A, E>(waiting: Effect.Effect<A, E>): Effect.Effect<A, E>
  whenOver(finish: () => void): void
}

type Settle = (usage: Usage, charged: Charge) => void

class Step implements ModelStep {
  readonly runId: string
  readonly path: string
  readonly attempt: number
  readonly tenant: string | undefined
  readonly labels: Labels
  readonly #call: Call
  readonly #state: Attempt
  #heldBack = false
  #emitted = 0

  constructor(call: Call, state: Attempt) {
    const { run } = call
    this.runId = run.id
    this.path = call.path
    this.attempt = state.number
    this.tenant = run.tenant
    this.labels = run.labels
    this.#call = call
    this.#state = state
  }

  get signal(): AbortSignal {
    return this.#state.signal
  }

  get idempotencyKey(): string {
    return idempotencyKeyOf(this.#call.run.nonce, this.path)
  }

  readonly emit = (chunk: unknown): void => {
    const { run, path, step } = this.#call
    const mark = step.work.kind === "function" && step.work.model !== undefined && ({ model: true } as const)
    if (this.#state.over) return
    if (this.#emitted === 0 && !mark && run.host !== undefined) run.record({ type: "streamed", path })
    run.emit({ type: "chunk", path, attempt: this.attempt, index: this.#emitted++, chunk, ...mark })
  }

  readonly usage = (spent: Spent): void => {
    const { path, attempt } = this
    const counted = countSpent(spent)
    if (this.#state.over) return
    const wasSpent = isSpent(this.#call.run.meter.spending)
    this.#call.run.announce(this.#call, { type: "usage", path, attempt, ...counted })
    // Nothing knows of such a call beforehand. The one that passes the budget keeps its result, and the next ends the run.
    if (wasSpent) throw new BudgetExceeded({ path, message: `"${path}" made a call after the run's budget was spent.` })
  }

  get errors(): ReadonlyArray<unknown> {
    return this.#call.failures?.map(({ failure }) => failure.error) ?? []
  }

  get streamed(): string | undefined {
    return this.#call.feed?.write.name
  }

  complaint(writes: Values): string | undefined {
    return complaintAbout(this.#call, writes)
  }

  note(message: string): void {
    if (!this.#state.over) this.#call.run.announce(this.#call, { type: "note", path: this.path, message })
  }

  transcribe(exchange: Values): void {
    const call = this.#call
    const { run, path, reads } = call
    if (run.host === undefined || this.#state.over) return
    const latest = (call.transcript ??= { cell: undefined, since: [] })
    const cell = new TextCell(codecOf(Schema.Unknown), JSON.stringify(exchange))
    const text = run.host.writer.keep(cell, [
      ...(latest.cell ? [latest.cell] : []),
      ...latest.since.splice(0),
      ...reads.values()
    ])
    latest.cell = cell
    run.record({ type: "transcript", path, attempt: this.attempt, text })
  }

  offer(item: unknown): Effect.Effect<void> {
    return Effect.suspend(() => {
      const { feed } = this.#call
      if (feed === undefined || this.#state.over || this.#heldBack) return Effect.void
      try {
        return this.#state.untimed(feed.offer(itemCell(this.#call, feed.write, item), this.attempt))
      } catch {
        // The whole result will be refused, so what follows this item is not worth starting on.
        this.#heldBack = true
        return Effect.void
      }
    })
  }

  reserve<C extends Claim>(claim: (room: Room) => C): Effect.Effect<C & { readonly settle: Settle }> {
    const { run } = this.#call
    const { meter, host } = run
    const admitted = meter.admit(claim, (claimed) => ({ ...claimed, settle: this.#hold(claimed.held) }))
    // A call that a crash cuts off must still count against the budget.
    const stored =
      host && Effect.flatMap(host.flush, () => (run.suspended || run.cancelled ? Effect.interrupt : Effect.void))
    return this.#state.untimed(Effect.tap(admitted, stored ?? Effect.void))
  }

  #hold(held: Charge | undefined): Settle {
    const { path, attempt } = this
    const { run } = this.#call
    let open = held !== undefined
    const settle: Settle = (usage, charged) => {
      if (!open) return
      open = false
      this.#call.run.announce(this.#call, { type: "usage", path, attempt, usage, charged })
      run.meter.released()
    }
    if (held !== undefined) {
      run.record({ type: "calling", path, attempt, held })
      this.#state.whenOver(() => settle(unknownUsage, held))
    }
    return settle
  }
}

const costly: ReadonlyArray<string | symbol> = ["signal", "idempotencyKey"]

/** Shows a spread the costly parts too. Getters of each step's own would cost a tenth of a trivial node. */
const spreadable: ProxyHandler<Step> = {
  ownKeys: (step) => [...new Set([...Reflect.ownKeys(step), ...costly])],
  getOwnPropertyDescriptor: (step, key) =>
    Reflect.getOwnPropertyDescriptor(step, key) ??
    (costly.includes(key) ? { get: () => Reflect.get(step, key), enumerable: true, configurable: true } : undefined),
  get: (step, key) => {
    const value: unknown = Reflect.get(step, key)
    // A method needs the step's private fields, which its proxy lacks.
    return typeof value === "function" && !Object.hasOwn(step, key) ? value.bind(step) : value
  }
}

/** The `step` that user code gets. Its costly parts are made only when they are read. */
export const stepFor = (call: Call, state: Attempt): ModelStep => new Proxy(new Step(call, state), spreadable)

// An array write may be given bit by bit, as an async iterable or a Stream.

const arrayWrites = memoize((step: NodeStep) => step.writes.filter(({ schema }) => elementOf(schema.ast) !== undefined))

/** One item of an array write. Throws a `Failure`. */
const itemCell = ({ path, run }: Call, write: Write, item: unknown): Cell => {
  try {
    return makeCell(elementCodec(codecOf(write.schema)), item, run.maxValueBytes)
  } catch (cause) {
    throw invalidWrite(path, write.key, `One of its items does not fit. ${new FieldMisfit(write, cause).message}`)
  }
}

type Use = (item: unknown) => Effect.Effect<void, unknown>

const forEachOf = (iterable: AsyncIterable<unknown>, use: Use): Effect.Effect<void, unknown> =>
  Effect.suspend(() => {
    const iterator = iterable[Symbol.asyncIterator]()
    const pull: Effect.Effect<void, unknown> = Effect.flatMap(
      Effect.promise(async () => iterator.next()),
      (next) => (next.done === true ? Effect.void : Effect.andThen(use(next.value), pull))
    )
    // Not waited for: a generator that is stuck in an `await` would never return.
    return Effect.onError(pull, () => Effect.sync(() => void Promise.resolve(iterator.return?.()).catch(() => {})))
  })

const isProducing = (value: unknown): boolean =>
  Stream.isStream(value) || Predicate.hasProperty(value, Symbol.asyncIterator)

const collect = (call: Call, attempt: Attempt, write: Write, source: unknown): Effect.Effect<unknown, unknown> => {
  const { feed, run, path } = call
  const cells: Array<Cell> = []
  // A schema that transforms the array as a whole must be given its items as they came.
  const given: Array<unknown> | undefined = codecOf(write.schema).byItems ? undefined : []
  let bytes = 0
  const accept = (item: unknown): Cell => {
    const cell = itemCell(call, write, item)
    // Counted as they come, since a source may never end.
    bytes += Buffer.byteLength(cell.text) + 1
    if (bytes > run.maxValueBytes)
      throw invalidWrite(path, write.key, `One value may take ${run.maxValueBytes} bytes (maxValueBytes)`)
    cells.push(cell)
    given?.push(item)
    return cell
  }
  const use: Use = (item) =>
    Effect.flatMap(
      catching(() => accept(item)),
      (cell) => {
        const offered = feed?.write === write ? attempt.untimed(feed.offer(cell, attempt.number)) : Effect.void
        // A source that never waits for I/O must not keep its own timeout from being heard.
        return cells.length % 1024 === 0 ? Effect.andThen(offered, Effect.yieldNow) : offered
      }
    )
  const each = Stream.isStream(source)
    ? Stream.runForEach(source as Stream.Stream<unknown, unknown>, use)
    : forEachOf(source as AsyncIterable<unknown>, use)
  return Effect.map(each, () => given ?? new ListCell(cells))
}

/** The rest of an attempt that has returned an array which is still being produced; undefined for any other. */
export const stillProducing = (
  call: Call,
  attempt: Attempt,
  returned: unknown
): Effect.Effect<Values, unknown> | undefined => {
  const arrays = arrayWrites(call.step)
  if (arrays.length === 0 || !Predicate.isObject(returned)) return undefined
  const producing = arrays.filter(({ name }) => isProducing(returned[name]))
  if (producing.length === 0) return undefined
  return Effect.map(
    Effect.forEach(
      producing,
      (write) => Effect.map(collect(call, attempt, write, returned[write.name]), (items) => [write.name, items]),
      { concurrency: "unbounded" }
    ),
    (collected) => ({ ...returned, ...Object.fromEntries(collected) })
  )
}
