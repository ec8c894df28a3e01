// Events and spans. A run that nobody watches makes none.
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Tracer from "effect/Tracer"
import type { Entry, TraceLink } from "../journal/entries.ts"
import {
  type EventBody,
  eventOf,
  type Fingerprints,
  type Located,
  type Completion,
  type Reported
} from "../journal/events.ts"
import { type Failure, failureIn, report } from "../journal/failure.ts"
import { lastPart } from "../journal/path.ts"
import { type Cells, readAll, showValue } from "../values/index.ts"
import type { Call, Frame } from "./frame.ts"
import type { RunState } from "./run-state.ts"

const wordsOf = (run: RunState, { error, summary }: Reported): string => (run.captureValues ? error.message : summary)

// A tracer would export the user's own error, whose message and stack may quote values.
const exitToExport = (run: RunState, path: string, exit: Exit.Exit<unknown, Failure>): Exit.Exit<unknown, unknown> => {
  if (Exit.isSuccess(exit)) return Exit.void
  const failure = failureIn(exit.cause, path)
  if (failure === undefined) return run.suspended ? Exit.void : Exit.interrupt()
  const reported = report(failure)
  const [name, message] = [reported.error._tag, wordsOf(run, reported)]
  return Exit.fail(Object.assign(new Error(message), { name, stack: `${name}: ${message}` }))
}

/** Runs `body` in a span of the run, if the run is traced. */
export const inSpan = <A>(
  run: RunState,
  name: string,
  path: string,
  body: (span: Tracer.Span | undefined) => Effect.Effect<A, Failure>
): Effect.Effect<A, Failure> =>
  run.traced
    ? Effect.flatMap(
        Effect.makeSpan(name, {
          attributes: {
            "keyflow.run.id": run.id,
            "keyflow.flow": run.flow.id,
            "keyflow.path": path,
            ...(run.tenant !== undefined && { "keyflow.tenant": run.tenant })
          }
        }),
        (span) =>
          Effect.onExit(
            Effect.provideService(
              Effect.suspend(() => body(span)),
              Tracer.ParentSpan,
              span
            ),
            (exit) => Effect.sync(() => span.end(run.clock.currentTimeNanosUnsafe(), exitToExport(run, path, exit)))
          )
      )
    : body(undefined)

export const linkTo = ({ traceId, spanId, sampled }: Tracer.AnySpan): TraceLink => ({ traceId, spanId, sampled })

const setKeys = (span: Tracer.Span, side: string, fingerprints: Fingerprints, values: object | undefined): void => {
  for (const [key, fingerprint] of Object.entries(fingerprints)) span.attribute(`keyflow.${side}.${key}`, fingerprint)
  for (const [key, value] of Object.entries(values ?? {})) {
    span.attribute(`keyflow.${side}.${key}.value`, JSON.stringify(showValue(value)))
  }
}

/** Tells the hooks of an event, and puts what it says on the span that it is about. */
export const publish = (run: RunState, span: Tracer.Span | undefined, event: EventBody): void => {
  if (span !== undefined) annotate(run, span, event)
  run.emit(event)
}

const annotate = (run: RunState, span: Tracer.Span, event: EventBody): void => {
  if (event.type === "node.paused" || event.type === "run.paused") span.attribute("keyflow.paused", true)
  if (event.type === "run.suspended") span.attribute("keyflow.suspended", true)
  if (event.type === "run.started" || event.type === "run.resumed") {
    span.attribute("keyflow.flow.version", event.version)
    // A label is most often a part of the input.
    const labels = run.captureValues ? Object.entries(run.labels) : []
    for (const [name, label] of labels) span.attribute(`keyflow.labels.${name}`, label)
  }
  if (event.type === "node.started") {
    span.attribute("keyflow.kind", event.kind)
    setKeys(span, "reads", event.reads, event.values)
  }
  if (event.type === "node.completed") {
    setKeys(span, "writes", event.writes, event.values)
    for (const detail of ["via", "arm", "items", "rounds"] as const) {
      if (event[detail] !== undefined) span.attribute(`keyflow.${detail}`, event[detail])
    }
  }
  if (event.type === "node.skipped") span.attribute("keyflow.skipped", event.error?._tag ?? "skipIf")
  if (event.type === "attempt.failed") {
    span.event("attempt failed", run.clock.currentTimeNanosUnsafe(), {
      "keyflow.attempt": event.attempt,
      "error.type": event.error._tag,
      "keyflow.error": wordsOf(run, event)
    })
  }
}

/** Journals what has happened to a node, and tells whoever watches. */
export const announce = ({ run, kind, span }: Call, entry: Entry, time: number = run.now): void => {
  run.record(entry, time)
  const event = run.watched ? eventOf(entry, time, kind) : undefined
  if (event !== undefined) publish(run, span, event)
}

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
      publish(run, span, {
        type: "node.started",
        path,
        kind,
        parent,
        reads: run.fingerprints(reads),
        ...valuesOf(run, reads)
      })
      return body(span)
    })
    return Effect.onExit(started, (exit) =>
      Effect.sync(() => {
        if (began !== undefined) publish(run, span, lastEvent(step, exit, run.deadlines.now() - began))
      })
    )
  })
}
