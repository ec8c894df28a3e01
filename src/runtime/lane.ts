import * as Effect from "effect/Effect"
import type { RunState } from "./run-state.ts"

/**
 * One line of work: the run's top level, a parallel arm or a map item. A lane that waits gives up its slot, and
 * when all of a container's lanes wait, so does the lane around it. When that reaches the top, the run can pause.
 */
export interface Lane {
  /** Nothing runs beside it, and no option of a subflow is around it. */
  readonly isTop?: true
  idle(): void
  /** Calls `proceed` once the lane has a slot again. */
  wake(proceed: () => void): void
}

export const topLane = ({ host }: RunState): Lane => ({
  isTop: true,
  idle: () => host?.idle(true),
  wake: (proceed) => {
    host?.idle(false)
    proceed()
  }
})

/** Waits for the time `until` or for `event`, holding no slot. */
export const waitFor = (
  { run, lane }: { readonly run: RunState; readonly lane: Lane },
  until: number,
  event?: Effect.Effect<void>,
  stays = false
): Effect.Effect<void> =>
  Effect.suspend(() => {
    const timer = { until, stays }
    const due: Effect.Effect<void> = Effect.suspend(() => {
      const left = until - run.clock.currentTimeMillisUnsafe()
      return left > 0 ? Effect.andThen(Effect.sleep(left), due) : Effect.void
    })
    // The timer is listed until the lane is awake, so that the run cannot pause in between and forget it.
    run.timers.add(timer)
    lane.idle()
    return (event === undefined ? due : Effect.raceFirst(event, due)).pipe(
      Effect.andThen(Effect.callback<void>((resume) => lane.wake(() => resume(Effect.void)))),
      Effect.ensuring(Effect.sync(() => run.timers.delete(timer)))
    )
  })

/** Does `work`, but no longer than until the time `until` or `event`. The lane waits only when the work does. */
export const cutShort = <Within extends { readonly run: RunState; readonly lane: Lane }, E>(
  place: Within,
  until: number,
  event: Effect.Effect<void>,
  work: (place: Within) => Effect.Effect<void, E>
): Effect.Effect<void, E> => {
  let asleep: Array<() => void> | undefined
  const wake = (proceed: () => void): void => {
    if (asleep === undefined) return proceed()
    if (asleep.push(proceed) > 1) return
    place.lane.wake(() => {
      const waking = asleep ?? []
      asleep = undefined
      for (const each of waking) each()
    })
  }
  const idle = (): void => {
    asleep = []
    place.lane.idle()
  }
  return Effect.raceFirst(
    work({ ...place, lane: { idle, wake } }),
    waitFor({ ...place, lane: { idle: () => {}, wake } }, until, event)
  )
}
