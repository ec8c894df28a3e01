import type * as Context from "effect/Context"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Latch from "effect/Latch"
import * as Predicate from "effect/Predicate"
import type { StepContext, Values } from "../../graph/graph.ts"
import { NodeTimeout } from "../../journal/errors.ts"
import { type Failure, failureFrom, failureOf, thrown } from "../../journal/failure.ts"
import { Lru } from "../../lru.ts"
import type { Deadline } from "../deadlines.ts"
import type { Call } from "../frame.ts"
import { idempotencyKeyOf, type RunState } from "../run-state.ts"
import { type Attempt, stepFor, stillProducing } from "./step-context.ts"

const defaultTimeout = 5 * 60_000

/** How long a node that is cancelled or has timed out has to stop, so that its undoing does not overtake it. */
export const stopGrace: Duration.Duration = Duration.seconds(2)

/**
 * By the idempotency key of an undoable step, the attempts in it that were cut off and are still going, each with the end of
 * its grace. A run may pause before it undoes the step, so the process keeps these.
 */
const stragglers = new Lru<string, Set<{ readonly stopped: Latch.Latch; readonly until: number }>>(10_000)

/** Waits out the grace of what was cut off in a step, and tells whether any of it is still going. */
export const isStillRunning = ({ deadlines }: RunState, idempotencyKey: string): Effect.Effect<boolean> => {
  const going = stragglers.get(idempotencyKey) ?? new Set()
  const waited = Effect.forEach([...going], ({ stopped, until }) =>
    Effect.timeoutOption(stopped.await, Math.max(0, until - deadlines.now()))
  )
  return Effect.map(waited, () => going.size > 0)
}

export const timedOut = (path: string, timeout: number): NodeTimeout =>
  new NodeTimeout({ path, timeout, message: `"${path}" timed out after ${Duration.format(Duration.millis(timeout))}.` })

/** Cutting these short would leave an effect whose outcome nobody knows. */
export const isShielded = ({ step, kind }: Call): boolean => step.policy.compensate !== undefined || kind === "undo"

type Returned = Effect.Effect<unknown, Failure>

/** One call of a user's function, whether it answers plainly, with a promise or with an Effect. */
class Invocation implements Attempt, Deadline {
  readonly number: number
  at: number
  over = false
  readonly #call: Call
  readonly #services: Context.Context<never>
  readonly #timeout: number
  readonly #resume: (outcome: Returned) => void
  #controller: AbortController | undefined
  #fiber: Fiber.Fiber<unknown, unknown> | undefined
  #whenOver: Array<() => void> | undefined
  /** It has been told to stop, and is in its grace. */
  #stopping: "cancelled" | "timed out" | undefined
  /** Set while the user's promise is pending, with what waits for it to end. */
  #going: Array<() => void> | undefined

  constructor(call: Call, services: Context.Context<never>, resume: (outcome: Returned) => void) {
    this.number = call.attempt
    this.#call = call
    this.#services = services
    this.#timeout = call.step.policy.timeout ?? defaultTimeout
    this.#resume = resume
    this.at = call.run.deadlines.now() + this.#timeout
  }

  get signal(): AbortSignal {
    return this.#abortable.signal
  }

  get #abortable(): AbortController {
    return (this.#controller ??= new AbortController())
  }

  follow(returned: unknown): void {
    const { run, path } = this.#call
    if (Effect.isEffect(returned)) {
      // The flow's type has made its caller provide what this Effect needs.
      const effect = Effect.annotateLogs(returned as Returned, { "keyflow.run.id": run.id, "keyflow.path": path })
      this.#fiber = Effect.runForkWith(this.#services)(effect)
      this.#fiber.addObserver((exit) =>
        Exit.isSuccess(exit) ? this.#gave(exit.value) : this.settle(Effect.fail(failureFrom(exit.cause, path)))
      )
    } else if (Predicate.isPromiseLike(returned)) {
      this.#going = []
      returned.then(
        (value) => {
          this.#stopped()
          if (Effect.isEffect(value) && !this.#isLate) this.follow(value)
          else this.#gave(value)
        },
        (cause) => {
          this.#stopped()
          this.settle(Effect.fail(thrown(path, cause)))
        }
      )
    } else {
      this.#gave(returned)
    }
    if (!this.over) run.deadlines.watch(this)
  }

  get #isLate(): boolean {
    return this.over || this.#stopping === "timed out"
  }

  #stopped(): void {
    const waiting = this.#going ?? []
    this.#going = undefined
    for (const then of waiting) then()
  }

  #gave(value: unknown): void {
    const rest = this.#isLate ? undefined : stillProducing(this.#call, this, value)
    if (rest === undefined) this.settle(Effect.succeed(value))
    else this.follow(rest)
  }

  untimed<A, E>(waiting: Effect.Effect<A, E>): Effect.Effect<A, E> {
    const { deadlines } = this.#call.run
    return Effect.suspend(() => {
      if (this.#stopping) return waiting
      const left = this.at - deadlines.now()
      this.at = Infinity
      const countAgain = (): void => {
        this.at = Math.min(this.at, deadlines.now() + left)
        if (!this.over) deadlines.watch(this)
      }
      return Effect.ensuring(waiting, Effect.sync(countAgain))
    })
  }

  whenOver(finish: () => void): void {
    if (this.over) finish()
    else (this.#whenOver ??= []).push(finish)
  }

  settle(outcome: Returned): void {
    if (this.over) return
    // Code that blocks the event loop outlasts its timer, and its result is just as late.
    if (this.#isLate || this.#call.run.deadlines.now() > this.at) return this.#timeOut()
    this.#finish()
    this.#resume(outcome)
  }

  expire(): void {
    if (!isShielded(this.#call)) return this.#timeOut()
    if (this.#stopping === undefined) return this.#askToStop("timed out", timedOut(this.#call.path, this.#timeout))
    if (this.#going !== undefined) this.#tellUndoings(this.#going)
    this.#timeOut()
  }

  #timeOut(): void {
    const error = timedOut(this.#call.path, this.#timeout)
    this.#resume(Effect.andThen(this.stop(error), Effect.fail(failureOf(error))))
  }

  /** Ends the attempt now. The Effect that it gives waits for the finalizers of the user's own Effect. */
  stop(reason?: unknown): Effect.Effect<void> {
    this.#finish()
    if (this.#going !== undefined && this.#stopping === undefined) {
      this.#call.whenStopped = (then) => (this.#going === undefined ? then() : void this.#going.push(then))
      this.#tellUndoings(this.#going)
    }
    this.#abortable.abort(reason)
    this.#fiber?.interruptUnsafe()
    return this.#fiber === undefined ? Effect.void : Effect.uninterruptible(Fiber.interrupt(this.#fiber))
  }

  /** The undoing of a subflow around this attempt, or of the node itself, must not overtake it. */
  #tellUndoings(going: Array<() => void>): void {
    const { run, path } = this.#call
    // An undoing or a fallback comes after the node that it is beside.
    for (
      let place = run.journal?.at(path);
      place !== undefined;
      place = place.side ? place.parent?.parent : place.parent
    ) {
      if (!place.isOwed) continue
      const key = idempotencyKeyOf(run.nonce, place.path)
      const straggler = {
        stopped: Latch.makeUnsafe(),
        until: this.#stopping ? 0 : run.deadlines.now() + Duration.toMillis(stopGrace)
      }
      const all = stragglers.get(key) ?? new Set()
      stragglers.set(key, all.add(straggler))
      going.push(() => (all.delete(straggler), straggler.stopped.openUnsafe()))
    }
  }

  abandon(): void {
    this.#resume(Effect.andThen(this.stop(), Effect.interrupt))
  }

  cancel(): void {
    if (this.#call.kind !== "undo" && this.#stopping === undefined) this.#askToStop("cancelled", undefined)
  }

  #askToStop(why: "cancelled" | "timed out", reason: unknown): void {
    const { deadlines } = this.#call.run
    this.#stopping = why
    this.at = deadlines.now() + Duration.toMillis(stopGrace)
    deadlines.watch(this)
    this.#abortable.abort(reason)
    this.#fiber?.interruptUnsafe()
  }

  #finish(): void {
    const { run } = this.#call
    this.over = true
    run.deadlines.release(this)
    if (run.shielded.size > 0) run.shielded.delete(this)
    if (this.#whenOver !== undefined) for (const finish of this.#whenOver.splice(0)) finish()
  }
}

/** Calls a user's function under the node's timeout, and gives what it returned. */
export const invoke = (call: Call, work: (input: Values, step: StepContext) => unknown, input: Values): Returned =>
  Effect.callback<unknown, Failure>((resume) => {
    const { run } = call
    const { context } = Fiber.getCurrent()!
    const invocation = new Invocation(call, context, resume)
    if (call.whenStopped !== undefined) call.whenStopped = undefined
    if (isShielded(call)) run.shielded.add(invocation)
    try {
      invocation.follow(work(input, stepFor(call, invocation)))
    } catch (cause) {
      invocation.settle(Effect.fail(thrown(call.path, cause)))
    }
    return Effect.suspend(() => invocation.stop())
  })
