import * as Effect from "effect/Effect"
import type { Retry } from "../graph/graph.ts"
import { sideStep } from "../graph/side-steps.ts"
import { OutcomeUnknown, RollbackFailed } from "../journal/errors.ts"
import { describeError, type Failure, failureOf } from "../journal/failure.ts"
import { isWithin, sidePath } from "../journal/path.ts"
import { owedIn, type Place } from "../journal/place.ts"
import { readAll } from "../values/cell.ts"
import { type Call, type Frame, sideCall } from "./frame.ts"
import { lenientInput } from "./node/contract.ts"
import { isStillRunning } from "./node/invoke.ts"
import { paced } from "./node/retry.ts"
import { idempotencyKeyOf } from "./run-state.ts"
import { cellsOf, writesAt } from "./run-values.ts"

// The node's `while` was written for the node's own errors.
const inheritedRetry = (retry: Retry | undefined): Retry | undefined =>
  retry?.kind === "times" ? { ...retry, while: undefined } : retry

/** Undoes one step with what the journal has of it: the values that it read, and its writes if it came to give any. */
const undo = Effect.fnUntraced(function* (frame: Frame, place: Place): Effect.fn.Return<void, Failure> {
  const { run } = frame
  const { path, end, started } = place
  const undoes = idempotencyKeyOf(started?.origin ?? run.nonce, path)
  if (run.host !== undefined && place.beside("undo") === undefined && !(yield* run.host.leave(undoes))) {
    // Another run shares the step, and has not given it up.
    return run.record({ type: "skipped", path: sidePath(path, "undo") })
  }
  // A run goes on only under code that has the node and its `compensate`.
  const step = (yield* run.reader!.nodeAt(path))!
  const { policy } = step
  const compensate = policy.compensate!
  const node: Call = { run, step, path, kind: "node", reads: yield* run.load(cellsOf(place.inputs)), attempt: 1 }
  const writes =
    end?.type === "completed" && end.via !== "fallback" ? yield* run.load(writesAt(place, step)) : undefined
  const undoing = sideStep(
    step,
    {
      kind: "function",
      run: (_, context) =>
        compensate.run(lenientInput(node), writes && readAll(writes), Object.assign(context, { undoes }))
    },
    {
      policy: {
        ...paced(compensate.timeout ?? policy.timeout, compensate.retry ?? inheritedRetry(policy.retry)),
        // It is still worth doing, but cannot count as done.
        ...((yield* isStillRunning(run, undoes)) && { validate: () => unknownOutcome(path) })
      }
    }
  )
  yield* frame.interpreter.perform(sideCall(node, "undo", "undo", undoing), frame)
  run.emit({ type: "node.compensated", path })
})

const unknownOutcome = (path: string): never => {
  const message = `"${path}" was still running when it was undone, so its outcome is unknown.`
  throw failureOf(new OutcomeUnknown({ path, message }))
}

const mostNamed = 20

const rollbackFailed = (failure: Failure, notUndone: RollbackFailed["notUndone"]): Failure => {
  const cause = failure.error instanceof RollbackFailed ? failure.error.cause : failure.error
  const named = notUndone.slice(0, mostNamed).map(({ path, error }) => `"${path}" (${error.message})`)
  const more = notUndone.length > mostNamed ? ` and ${notUndone.length - mostNamed} more` : ""
  const message = `Not undone: ${named.join(", ")}${more}. The rollback began because: ${describeError(cause).message}`
  return failureOf(new RollbackFailed({ path: failure.path, cause, notUndone, message }))
}

/** Undoes every step that has begun at `path` or in it, but not under `spared`: latest first, going on past any that fails. */
export const rollBack = Effect.fnUntraced(function* (
  frame: Frame,
  path: string,
  failure: Failure,
  spared?: string
): Effect.fn.Return<void, Failure> {
  const around = frame.run.journal?.at(path)
  const notUndone: Array<RollbackFailed["notUndone"][number]> = []
  for (const place of around === undefined ? [] : owedIn(around)) {
    if (spared !== undefined && isWithin(place.path, spared)) continue
    yield* Effect.catch(undo(frame, place), ({ error }) =>
      Effect.succeed(notUndone.push({ path: place.path, error: describeError(error, sidePath(place.path, "undo")) }))
    )
  }
  if (notUndone.length > 0) return yield* Effect.fail(rollbackFailed(failure, notUndone))
})

/** Whether something at a place has been undone, after which it cannot be tried again. */
export const wasUndone = (place: Place): boolean =>
  place.inputs !== undefined || (place.children ?? []).some((child) => child.side !== "fallback" && wasUndone(child))
