import * as Effect from "effect/Effect"
import type { Answer, Mail, Settlement } from "../runtime/host.ts"
import type { Inbox } from "./store.ts"

/** A message for this signal asks a run's owner to let go of it for a moment. No signal can have this name. */
export const stepAside = "keyflow:step-aside"

/** How often one delivery lets the waiting lanes look. Each look asks all of them. */
const mostLooks = 100

/** In ms, what parts two arrivals whose clocks give the same time, or the wrong order. */
const moment = 2 ** -8

/** What has reached an active run from outside: answers and messages. */
export class Mailbox implements Mail {
  /** How many deliveries the run has seen. */
  seen = 0
  /** Of the last message that has been delivered. */
  position = 0
  readonly settlements: Map<string, Settlement> = new Map()
  readonly settling: Set<string> = new Set()
  /** Those not yet taken, by signal and then by position. */
  readonly #queues = new Map<string, Map<number, Answer>>()
  /** By position, the wait that a message has been given to. */
  readonly #given = new Map<number, string>()
  /** An inbox that was read before the store let go of one of these must not bring it back. */
  readonly #discarded = new Set<string>()
  readonly #came = new WeakMap<Answer, number>()
  #latest = 0
  #isTelling = false
  readonly #listeners = new Set<{ readonly ready: () => boolean; readonly wake: () => void }>()

  /** In the order in which the store took them, so that the earliest wins a race. */
  deliver({ deliveries, settlements, messages }: Inbox, isOpen: (wait: string) => boolean): void {
    this.seen = Math.max(this.seen, deliveries)
    const arrivals: Array<readonly [position: number, what: Settlement, arrive: () => void]> = []
    for (const [wait, { position, body }] of settlements) {
      if (this.settlements.has(wait) || this.#discarded.has(wait + body)) continue
      const settlement: Settlement = JSON.parse(body)
      const message = settlement.writes && settlement.message
      // Its wait has closed since the inbox was read, and must not keep the message from the next.
      if (message !== undefined && !isOpen(wait)) continue
      this.give(wait, settlement)
      arrivals.push([message ?? position, settlement, () => this.settlements.set(wait, settlement)])
    }
    for (const { position, signal, body } of messages) {
      if (position <= this.position) continue
      this.position = position
      const message: Answer = { ...JSON.parse(body), message: position }
      arrivals.push([
        position,
        message,
        () => this.#queues.set(signal, (this.#queues.get(signal) ?? new Map()).set(position, message))
      ])
    }
    const stride = Math.ceil(arrivals.length / mostLooks)
    arrivals.sort(([a], [b]) => a - b)
    arrivals.forEach(([, what, arrive], at) => {
      if (what.writes) this.#came.set(what, (this.#latest = Math.max(what.at, this.#latest + moment)))
      arrive()
      if (at % stride === 0 || at === arrivals.length - 1) this.#tell()
    })
  }

  cameAt(answer: Answer): number {
    return this.#came.get(answer) ?? answer.at
  }

  /** Keeps a message from other waits, while the store settles this one with it. */
  give(wait: string, settlement: Settlement): void {
    if (settlement.writes && settlement.message !== undefined) this.#given.set(settlement.message, wait)
  }

  /** What the store has settled a wait with, in answer to `offered`. */
  settle(wait: string, settlement: Settlement | undefined, offered: Settlement): void {
    this.settling.delete(wait)
    this.#takeBack(wait, offered)
    if (settlement !== undefined) {
      this.give(wait, settlement)
      this.settlements.set(wait, settlement)
    }
    this.#tellSoon()
  }

  /** A wait takes nothing more. A message that it had been given or was next for, and did not take, goes to another. */
  close(wait: string): void {
    const settlement = this.settlements.get(wait)
    this.settlements.delete(wait)
    if (settlement !== undefined) this.#takeBack(wait, settlement)
    if (this.#queues.size > 0) this.#tellSoon()
  }

  discard(wait: string): void {
    this.#discarded.add(wait + JSON.stringify(this.settlements.get(wait)))
    this.close(wait)
  }

  #takeBack(wait: string, settlement: Settlement): void {
    const position = settlement.writes && settlement.message
    if (position !== undefined && this.#given.get(position) === wait) this.#given.delete(position)
  }

  countMessages(): Map<string, number> {
    const counts = new Map<string, number>()
    for (const [signal, queue] of this.#queues) {
      let count = queue.size
      for (const position of this.#given.keys()) if (queue.has(position)) count--
      if (count > 0) counts.set(signal, count)
    }
    return counts
  }

  nextMessage(signal: string): Answer | undefined {
    return this.#queues
      .get(signal)
      ?.values()
      .find(({ message }) => !this.#given.has(message!))
  }

  take(position: number): boolean {
    this.#given.delete(position)
    for (const [signal, queue] of this.#queues) {
      if (!queue.delete(position)) continue
      if (queue.size === 0) this.#queues.delete(signal)
      return true
    }
    return false
  }

  until(ready: () => boolean): Effect.Effect<void> {
    return Effect.suspend(() => {
      const listener = { ready, wake: (): void => {} }
      this.#listeners.add(listener)
      const arrival = Effect.callback<void>((resume) => {
        listener.wake = () => resume(Effect.void)
        if (ready()) listener.wake()
      })
      return Effect.ensuring(
        arrival,
        Effect.sync(() => this.#listeners.delete(listener))
      )
    })
  }

  /** Whether some lane listens for something that has come. */
  get hasUnread(): boolean {
    return this.#listeners.values().some(({ ready }) => ready())
  }

  /** Once for all that happens in a turn, since each listener may look through every wait. */
  #tellSoon(): void {
    if (this.#isTelling) return
    this.#isTelling = true
    queueMicrotask(() => ((this.#isTelling = false), this.#tell()))
  }

  #tell(): void {
    for (const { ready, wake } of Array.from(this.#listeners)) if (ready()) wake()
  }
}
