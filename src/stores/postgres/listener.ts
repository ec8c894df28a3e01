import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Latch from "effect/Latch"
import * as Queue from "effect/Queue"
import * as RcRef from "effect/RcRef"
import * as Scope from "effect/Scope"
import * as Semaphore from "effect/Semaphore"
import { realPause } from "../../engine/real-pause.ts"
import type { Sql } from "../sql/database.ts"
import type { PostgresDatabase } from "./database.ts"
import { lapse, lineTo, type Wire } from "./line.ts"
import type { Settings } from "./settings.ts"

const redialPause = 250

/** Hears the store's notifications, on a connection that is kept only while someone wants them. */
export interface Listener {
  /** Listens until the scope closes. It ends once it listens, or has failed to for the first time. */
  readonly hold: Effect.Effect<void, never, Scope.Scope>
  /** Ends once all that was notified before has been received, or the connection is lost. */
  readonly caughtUp: Effect.Effect<void>
}

/** Callers share a round trip, but only one that began after they asked. */
const shared = (roundTrip: Sql<unknown>): Sql<unknown> => {
  const oneAtATime = Semaphore.makeUnsafe(1)
  let begun = 0
  return Effect.suspend(() => {
    const before = begun
    return oneAtATime.withPermit(
      Effect.suspend(() => {
        if (begun > before) return Effect.void
        begun++
        return roundTrip
      })
    )
  })
}

export const listenerOf = Effect.fnUntraced(function* (
  settings: Settings,
  { channel, watch }: PostgresDatabase,
  receive: (payload: string) => void
): Effect.fn.Return<Listener, never, Scope.Scope> {
  let caughtUp: Effect.Effect<void> = Effect.void

  const listenOn = Effect.fnUntraced(function* ({ use }: Wire, tried: Latch.Latch) {
    const scope = yield* Effect.scope
    const pinned = yield* use((connection) => Scope.provide(connection.pin, scope))
    const notifications = yield* use(() => Scope.provide(pinned.listen(channel), scope))
    const receiveAll = Effect.map(Queue.clear(notifications), (all) => all.forEach(({ payload }) => receive(payload)))
    // The server passes on the notifications that it holds before it is ready for the next statement.
    const ask = use(() => pinned.query("SELECT 1"))
    const catchUp = shared(Effect.andThen(ask, receiveAll))
    // In a fiber of its own, since the client gives up a connection whose statement is interrupted.
    caughtUp = Effect.asVoid(Effect.flatMap(Effect.forkIn(catchUp, scope), Fiber.await))
    // A connection that has fallen silent is found out only when it owes an answer.
    yield* Effect.forkScoped(Effect.forever(Effect.andThen(realPause(lapse * 1000), catchUp)))
    yield* tried.open
    return yield* Effect.forever(Effect.andThen(Queue.peek(notifications), receiveAll))
  })

  const listening = yield* RcRef.make({
    idleTimeToLive: "10 seconds",
    acquire: Effect.gen(function* () {
      const [line, tried] = [lineTo(settings, () => {}), Latch.makeUnsafe()]
      const untilLost = Effect.flatMap(line.wire, (wire) => {
        const hangUp = Effect.sync(() => {
          caughtUp = Effect.void
          wire.drop("it has stopped listening")
        })
        return Effect.scoped(Effect.ensuring(listenOn(wire, tried), hangUp))
      })
      yield* Effect.forkScoped(Effect.forever(Effect.all([Effect.exit(untilLost), tried.open, realPause(redialPause)])))
      // Last, so that the line is closed first, and nothing waits for a server that is away.
      yield* watch(line)
      yield* tried.await
    })
  })
  return { hold: RcRef.get(listening), caughtUp: Effect.suspend(() => caughtUp) }
})
