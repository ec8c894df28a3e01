import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import { Cancelled, RollbackFailed } from "./errors.ts"
import type { EventBody } from "./events.ts"
import { cancelled, type Failure, report } from "./failure.ts"
import type { Frame, Interpreter } from "./frame.ts"
import { Journal } from "./journal.ts"
import { perform } from "./node/perform.ts"
import { runFlow } from "./node/subflow.ts"
import { canUndo, rollBack } from "./rollback.ts"
import type { RunState } from "./run-state.ts"
import { failureIn, inSpan, publish } from "./spans.ts"
import { runBlock } from "./steps/block.ts"
import type { Cells } from "./values/cell.ts"

const interpreter: Interpreter = { runBlock, perform }

const rootFrame = (run: RunState, journal: Journal | undefined): Frame => ({
  run,
  interpreter,
  prefix: "",
  parent: "",
  flows: "",
  journal,
  since: 0,
  recall: undefined,
  heldSlots: undefined,
  onRecovery: undefined
})

const lastEvent = (exit: Exit.Exit<unknown, Failure>, duration: number): EventBody => {
  if (Exit.isSuccess(exit)) return { type: "run.completed", duration }
  const failure = failureIn(exit.cause, "")
  if (failure === undefined || failure.error instanceof Cancelled) return { type: "run.cancelled", duration }
  return { type: "run.failed", duration, ...report(failure) }
}

/** Runs the steps until they end, the signal aborts or the caller is interrupted; then waits for them to stop. */
const untilCancelled = Effect.fnUntraced(function* (
  run: RunState,
  steps: Effect.Effect<Cells, Failure>,
  signal: AbortSignal | undefined,
  restore: <A>(effect: Effect.Effect<A>) => Effect.Effect<A>
): Effect.fn.Return<Cells, Failure> {
  if (signal?.aborted) return yield* Effect.fail(cancelled(signal.reason))
  const fiber = yield* Effect.forkChild(steps, { startImmediately: true })
  let stopped = false
  const stop = (): void => {
    stopped = true
    fiber.interruptUnsafe()
    for (const attempt of run.shielded) attempt.cancel()
  }
  if (signal?.aborted) stop()
  signal?.addEventListener("abort", stop)
  if (Exit.isFailure(yield* Effect.exit(restore(Fiber.await(fiber))))) stop()
  const exit = yield* Fiber.await(fiber)
  signal?.removeEventListener("abort", stop)
  if (Exit.isSuccess(exit)) return exit.value
  return yield* Effect.fail((stopped ? undefined : failureIn(exit.cause, "")) ?? cancelled(signal?.reason))
})

/** Takes a run from its input to its output. If it fails or is cancelled, what it began is undone first. */
export const execute = (run: RunState, input: Cells, signal: AbortSignal | undefined): Effect.Effect<Cells, Failure> =>
  Effect.uninterruptibleMask((restore) =>
    inSpan(run, run.flow.id, "", (span) => {
      const { flow, deadlines } = run
      const frame = rootFrame(run, canUndo(flow) ? new Journal() : undefined)
      const steps = (around: Frame): Effect.Effect<Cells, Failure> => runFlow(flow, new Map(input), around)
      const began = deadlines.now()
      run.traceId = span?.traceId
      publish(run, span, { type: "run.started", version: flow.version })
      return untilCancelled(run, steps(frame), signal, restore).pipe(
        Effect.tapError((failure) => (canUndo(flow) ? rollBack(frame, failure, steps) : Effect.void)),
        // An interrupted caller receives no error, and must still learn what was left behind.
        Effect.tapError((failure) =>
          Effect.sync(() => {
            if (failure.error instanceof RollbackFailed && failure.error.cause instanceof Cancelled)
              run.warn("", report(failure).summary)
          })
        ),
        Effect.onExit((exit) =>
          Effect.sync(() => {
            deadlines.close()
            if (run.watched) publish(run, span, lastEvent(exit, deadlines.now() - began))
          })
        )
      )
    })
  )
