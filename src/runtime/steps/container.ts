import * as Effect from "effect/Effect"
import type { BranchStep, LoopStep, MapStep, ParallelStep } from "../../graph/graph.ts"
import type { Outcome } from "../events.ts"
import type { Failure } from "../failure.ts"
import { type Flowing, type Frame, frontier, record } from "../frame.ts"
import { observe } from "../observe.ts"
import type { Cells } from "../values/cell.ts"

/** How a container finished. `writes` are the keys that it put together itself. */
export interface Finished extends Pick<Outcome, "arm" | "items" | "rounds"> {
  readonly flowing: Flowing
  readonly writes?: Cells
}

/** Journals and reports a container. One that has completed is gone through in silence, for its keys. */
export const contain = (
  step: BranchStep | ParallelStep | MapStep | LoopStep,
  frame: Frame,
  reads: Cells,
  body: (path: string) => Effect.Effect<Finished, Failure>
): Effect.Effect<Flowing, Failure> => {
  const path = frame.prefix + step.id
  const known = frame.journal?.recordOf(path)
  if (frame.recall !== undefined && known === undefined) return Effect.fail(frontier)
  if (frame.recall !== undefined || known?.end !== undefined) return Effect.map(body(path), ({ flowing }) => flowing)

  let ending: Omit<Finished, "flowing"> | undefined
  const journaled = (): Effect.Effect<Flowing, Failure> => {
    if (known === undefined) record(frame, { type: "started", path, attempt: 1 })
    return Effect.map(body(path), ({ flowing, ...details }) => {
      record(frame, { type: "completed", path, ...(details.rounds !== undefined && { rounds: details.rounds }) })
      ending = details
      return flowing
    })
  }
  return frame.run.watched
    ? observe({ frame, path, kind: step.kind, reads, ending: () => ending }, journaled)
    : journaled()
}
