import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import type { FlowGraph } from "../graph/graph.ts"
import { Cancelled, RollbackFailed } from "../journal/errors.ts"
import { lastEventOf } from "../journal/events.ts"
import { cancelled, caught, Failure, failureIn, report } from "../journal/failure.ts"
import { splitSource } from "../journal/path.ts"
import { type Cells, recast } from "../values/cell.ts"
import { codecOf } from "../values/codec.ts"
import { Misfit, problemsOf } from "../values/problems.ts"
import { type Frame, type Interpreter, runFlow } from "./frame.ts"
import type { LastEntry } from "./host.ts"
import { topLane } from "./lane.ts"
import { invalidWrite } from "./node/contract.ts"
import { perform } from "./node/perform.ts"
import { rollBack } from "./rollback.ts"
import type { RunState } from "./run-state.ts"
import { inSpan } from "./spans.ts"
import { runBlock } from "./steps/block.ts"

const plain: Interpreter = { runBlock, perform }

/** A node's own schema may let through what the flow's `carry` does not. Throws a `Failure`. */
const checkCarried = ({ carry = [] }: FlowGraph, keys: Cells): Cells => {
  for (const { name, schema } of carry) {
    const cell = keys.get(name)
    try {
      if (cell !== undefined && cell.codec !== codecOf(schema)) recast(codecOf(schema), cell)
    } catch (cause) {
      const reason = `It does not fit the flow's "carry". ${new Misfit(problemsOf(cause)).message}`
      throw invalidWrite(cell?.source === undefined ? "" : splitSource(cell.source).path, name, reason)
    }
  }
  return keys
}

/** Runs the steps until they end, the signal aborts or the caller is interrupted; then waits for them to stop. */
const untilCancelled = Effect.fnUntraced(function* (
  run: RunState,
  steps: Effect.Effect<Cells, Failure>,
  signal: AbortSignal | undefined,
  restore: <A>(effect: Effect.Effect<A>) => Effect.Effect<A>
): Effect.fn.Return<Cells, Failure> {
  if (run.cancelled || signal?.aborted) return yield* Effect.fail(cancelled(signal?.reason))
  const cancel = (): void => run.cancel()
  signal?.addEventListener("abort", cancel)
  const fiber = yield* run.fork(steps)
  if (Exit.isFailure(yield* Effect.exit(restore(Fiber.await(fiber))))) cancel()
  const exit = yield* Fiber.await(fiber)
  signal?.removeEventListener("abort", cancel)
  if (Exit.isSuccess(exit)) return exit.value
  if (run.suspended) return yield* Effect.interrupt
  return yield* Effect.fail((run.cancelled ? undefined : failureIn(exit.cause, "")) ?? cancelled(signal?.reason))
})

/** Undoes the whole run, and then fails as it had. Only a suspension stops this. */
const rollBackRun = Effect.fnUntraced(function* (frame: Frame, failure: Failure): Effect.fn.Return<never, Failure> {
  const { run } = frame
  if (run.journal?.facts.rollback === undefined) run.record({ type: "rollback", path: "", failure })
  yield* Effect.tapError(rollBack(frame, "", failure), (stuck) =>
    // An interrupted caller receives no error, and must still learn what was left behind.
    Effect.sync(() => failure.error instanceof Cancelled && run.warn("", report(stuck).summary))
  )
  // An undoing that had failed has now worked, which leaves the error that called for it.
  return yield* Effect.fail(
    failure.error instanceof RollbackFailed ? new Failure(failure.path, failure.error.cause) : failure
  )
})

const endedBy = (failure: Failure): LastEntry => ({
  type: "ended",
  path: "",
  status: failure.error instanceof Cancelled ? "cancelled" : "failed",
  failure
})

/** Undefined if the run was only interrupted. */
const endOf = (run: RunState, exit: Exit.Exit<Cells, Failure>): LastEntry | undefined => {
  if (Exit.isFailure(exit)) {
    const failure = failureIn(exit.cause, "")
    return failure && endedBy(failure)
  }
  const sets: Record<string, string | null> = {}
  for (const { name } of run.flow.output) {
    const cell = exit.value.get(name)
    if (cell !== undefined) sets[name] = cell.source ?? null
  }
  return { type: "ended", path: "", status: "completed", sets }
}

/**
 * Takes a run from its input, or from where its journal stands, to its output and what it carries. If it fails or is
 * cancelled, what it began is undone first. If it is suspended, this ends as interrupted. A replay gives an
 * `interpreter` that wraps the plain one. The cells of `input` become the run's own, and cannot be read afterwards.
 */
export const execute = (
  run: RunState,
  input: Cells,
  signal: AbortSignal | undefined,
  interpreter: Interpreter = plain
): Effect.Effect<Cells, Failure> =>
  Effect.uninterruptibleMask((restore) =>
    inSpan(run, run.flow.id, "", (span) => {
      const { flow, deadlines, host, journal } = run
      const began = deadlines.now()
      run.traceId = span?.traceId
      run.emit(host?.begin(span) ?? { type: "run.started", version: flow.version }, span)

      const frame: Frame = {
        run,
        interpreter,
        prefix: "",
        parent: "",
        flows: "",
        since: journal?.facts.reopenedAt ?? 0,
        lane: topLane(run),
        heldPermits: undefined,
        toolIds: undefined
      }
      const steps = runFlow(flow, new Map(input), frame)
      const checked = flow.carry ? Effect.flatMap(steps, (keys) => caught(() => checkCarried(flow, keys))) : steps
      const rollback = journal?.facts.rollback
      const forward = rollback ? Effect.fail(rollback.failure) : untilCancelled(run, checked, signal, restore)
      const undone = Effect.catch(forward, (failure) => {
        host?.idle(false)
        return rollback !== undefined || journal?.root.owes
          ? Effect.flatMap(run.fork(rollBackRun(frame, failure)), Fiber.join)
          : Effect.fail(failure)
      })
      return Effect.onExit(undone, (exit) => {
        if (host === undefined) deadlines.close()
        if (host === undefined && !run.watched) return Effect.void
        const duration = deadlines.now() - began
        const ended = endOf(run, exit)
        const stored = host?.finish(ended, Exit.isSuccess(exit) ? exit.value : undefined)
        return Effect.map(stored ?? Effect.succeed(ended ?? endedBy(cancelled(undefined))), (entry) => {
          if (run.watched) run.emit(lastEventOf(entry, duration, run.meter.spending.usage), span)
        })
      })
    })
  )
