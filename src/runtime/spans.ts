// A run's spans, and what its events put on them.
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Tracer from "effect/Tracer"
import type { TraceLink } from "../journal/entries.ts"
import type { EventBody, Fingerprints, Reported } from "../journal/events.ts"
import { type Failure, failureIn, report } from "../journal/failure.ts"
import { showValue } from "../values/index.ts"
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

export const annotate = (run: RunState, span: Tracer.Span, event: EventBody): void => {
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
