import * as Effect from "effect/Effect"
import type { Failure } from "../failure.ts"
import { type Frame, frontier } from "../frame.ts"

type Work = (index: number, frame: Frame) => Effect.Effect<unknown, Failure>

/** Runs `count` arms or items, at most `concurrency` at once. The first failure interrupts the others. */
export const fanOut = (frame: Frame, count: number, concurrency: number, work: Work): Effect.Effect<void, Failure> => {
  const indices = Array.from({ length: count }, (_, index) => index)
  if (frame.recall === undefined)
    return Effect.forEach(indices, (index) => work(index, frame), { concurrency, discard: true })
  // A recall must see how far each one got, whatever became of the others.
  return Effect.flatMap(
    Effect.forEach(indices, (index) => Effect.isFailure(work(index, frame))),
    (stopped) => (stopped.includes(true) ? Effect.fail(frontier) : Effect.void)
  )
}
