import * as Effect from "effect/Effect"
import type { Settlement } from "../runtime/host.ts"
import type { Inbox } from "./store.ts"

/** What has reached an active run from outside: answers, and a request to cancel. */
export class Mailbox {
  /** The nudges that have been delivered. */
  seen = 0
  readonly #cancel = new AbortController()
  readonly #settlements = new Map<string, string>()
  /** An inbox that was read before the store let go of one of these must not bring it back. */
  readonly #discarded = new Set<string>()
  readonly #listeners = new Map<string, () => void>()

  get cancelled(): AbortSignal {
    return this.#cancel.signal
  }

  deliver({ nudges, cancelled, settlements }: Inbox): void {
    this.seen = Math.max(this.seen, nudges)
    if (cancelled) this.#cancel.abort()
    for (const [wait, settlement] of settlements) this.put(wait, settlement)
  }

  put(wait: string, settlement: string): void {
    if (this.#discarded.has(wait + settlement)) return
    this.#settlements.set(wait, settlement)
    this.#listeners.get(wait)?.()
  }

  discard(wait: string): void {
    this.#discarded.add(wait + this.#settlements.get(wait))
    this.#settlements.delete(wait)
  }

  has(wait: string): boolean {
    return this.#settlements.has(wait)
  }

  settlementOf(wait: string): Settlement | undefined {
    const settlement = this.#settlements.get(wait)
    return settlement === undefined ? undefined : JSON.parse(settlement)
  }

  settled(wait: string): Effect.Effect<void> {
    const arrival = Effect.callback<void>((resume) => {
      if (this.has(wait)) resume(Effect.void)
      else this.#listeners.set(wait, () => resume(Effect.void))
    })
    return Effect.ensuring(
      arrival,
      Effect.sync(() => this.#listeners.delete(wait))
    )
  }

  /** Whether some lane listens for an answer that has come. */
  get hasUnread(): boolean {
    return this.#listeners.keys().some((wait) => this.has(wait))
  }
}
