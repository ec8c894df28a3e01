// A step's first and last event. A run that nobody watches makes none.
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type * as Tracer from "effect/Tracer"
import type { EventBody, Located, Completion } from "../journal/events.ts"
import { type Failure, failureIn, report } from "../journal/failure.ts"
import { lastPart } from "../journal/path.ts"
import { type Cells, readAll } from "../values/index.ts"
import type { Call, Frame } from "./frame.ts"
import type { RunState } from "./run-state.ts"
import { inSpan } from "./spans.ts"

/** How a step ended well. Cells are by context key. */
export type StepEnd =
  | (Omit<Completion, "writes" | "values"> & { readonly writes?: Cells; readonly skipped?: undefined })
  | { readonly skipped: true; readonly failure: Failure | undefined }

export interface Observed extends Located {
  readonly frame: Frame
  readonly reads: Cells
  readonly span?: Call["named"]
  /** Undefined until the step has ended well. */
  readonly ending: () => StepEnd | undefined
}

const noCells: Cells = new Map()

const valuesOf = (run: RunState, cells: Cells): Pick<Completion, "values"> =>
  run.captureValues ? { values: readAll(cells) } : {}

const lastEvent = (step: Observed, exit: Exit.Exit<unknown, Failure>, duration: number): EventBody => {
  const { run } = step.frame
  const base = { path: step.path, kind: step.kind, duration }
  const ending = step.ending()
  if (ending === undefined) {
    const failure = Exit.isFailure(exit) ? failureIn(exit.cause, step.path) : undefined
    if (failure !== undefined) return { type: "node.failed", ...base, ...report(failure) }
    return run.suspended ? { type: "node.paused", ...base } : { type: "node.interrupted", ...base }
  }
  if (ending.skipped) return { type: "node.skipped", ...base, ...(ending.failure && report(ending.failure)) }
  const { writes = noCells, skipped: _, ...details } = ending
  return { type: "node.completed", ...base, ...details, writes: run.fingerprints(writes), ...valuesOf(run, writes) }
}

/** Puts a step between its first and last event, in a span of its own. */
export const observe = <A>(
  step: Observed,
  body: (span: Tracer.Span | undefined) => Effect.Effect<A, Failure>
): Effect.Effect<A, Failure> => {
  const { path, kind, reads } = step
  const { run, parent } = step.frame
  return inSpan(run, step.span?.name ?? lastPart(path), path, (span) => {
    for (const [name, value] of Object.entries(step.span?.attributes ?? {})) span?.attribute(name, value)
    let began: number | undefined
    const started = Effect.suspend(() => {
      began = run.deadlines.now()
      const given = { reads: run.fingerprints(reads), ...valuesOf(run, reads) }
      run.emit({ type: "node.started", path, kind, parent, ...given }, span)
      return body(span)
    })
    return Effect.onExit(started, (exit) =>
      Effect.sync(() => {
        if (began !== undefined) run.emit(lastEvent(step, exit, run.deadlines.now() - began), span)
      })
    )
  })
}
