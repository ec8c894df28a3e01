import * as Effect from "effect/Effect"
import type { Claim, Room } from "../graph/model-work.ts"
import { addCharge, type Spending } from "../journal/spending.ts"

/** Admits each of a run's calls only if its worst case fits the budget. */
export class Meter {
  readonly spending: Spending
  #waiting: Array<() => void> = []

  constructor(spending: Spending) {
    this.spending = spending
  }

  /** Waits while calls in flight may yet leave room. So a run fails on its budget only when none is being paid for. */
  admit<C extends Claim, A>(claim: (room: Room) => C, use: (claim: C) => A): Effect.Effect<A> {
    return Effect.suspend(() => {
      const { budget = {}, spent, calls } = this.spending
      const claimed = claim({ budget, spent, taken: calls.reduce((sum, { held }) => addCharge(sum, held), spent) })
      if (!claimed.short || calls.length === 0) return Effect.succeed(use(claimed))
      const released = Effect.callback<void>((resume) => void this.#waiting.push(() => resume(Effect.void)))
      return Effect.andThen(released, this.admit(claim, use))
    })
  }

  /** A call has ended. */
  released(): void {
    const waiting = this.#waiting
    this.#waiting = []
    // Later, so that a call which is being interrupted along with this one does not begin.
    if (waiting.length > 0) queueMicrotask(() => waiting.forEach((wake) => wake()))
  }
}
