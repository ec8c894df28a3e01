import * as Effect from "effect/Effect"
import type { Compensation, FlowGraph, NodeStep, Retry, Step } from "../graph/graph.ts"
import { nodesIn } from "../graph/traverse.ts"
import { RollbackFailed } from "./errors.ts"
import { describeError, type Failure, failureOf } from "./failure.ts"
import type { Call, Frame } from "./frame.ts"
import { memoize } from "./memoize.ts"
import { lenientInput } from "./node/reads.ts"
import { type Cells, readAll } from "./values/cell.ts"

/** Whether a step or flow has a `compensate` at any depth. */
export const canUndo: (part: Step | FlowGraph) => boolean = memoize((part: Step | FlowGraph) =>
  nodesIn("kind" in part ? [part] : part.steps).some((node) => node.policy.compensate !== undefined)
)

interface Begun {
  readonly call: Call
  readonly compensate: Compensation
  readonly writes: Cells | undefined
  readonly order: number
}

// The node's `while` was written for the node's own errors.
const inheritedRetry = (retry: Retry | undefined): Retry | undefined =>
  retry?.kind === "times" ? { ...retry, while: undefined } : retry

const undoCall = ({ call, compensate, writes }: Begun, frame: Frame): Call => {
  const { id, policy } = call.step
  const timeout = compensate.timeout ?? policy.timeout
  const retry = compensate.retry ?? inheritedRetry(policy.retry)
  const undoes = frame.run.idempotencyKey(call.path)
  const step: NodeStep = {
    kind: "node",
    id,
    reads: [],
    writes: [],
    work: {
      kind: "function",
      run: (_, context) =>
        compensate.run(lenientInput(call), writes && readAll(writes), Object.assign(context, { undoes }))
    },
    policy: { ...(timeout !== undefined && { timeout }), ...(retry && { retry }) }
  }
  return { step, path: `${call.path}:undo`, kind: "undo", frame, reads: new Map() }
}

const rollbackFailed = (failure: Failure, notUndone: RollbackFailed["notUndone"]): Failure => {
  const cause = failure.error instanceof RollbackFailed ? failure.error.cause : failure.error
  const list = notUndone.map(({ path, error }) => `"${path}" (${error.message})`).join(", ")
  const message = `Not undone: ${list}. The rollback began because: ${describeError(cause).message}`
  return failureOf(new RollbackFailed({ path: failure.path, cause, notUndone, message }))
}

/**
 * Undoes, latest first, every node that began in the part of the run that `walk` goes through, but for those
 * under the path `spared`. They are found in the journal, so one that is undone already is not undone again.
 */
export const rollBack = Effect.fnUntraced(function* (
  frame: Frame,
  failure: Failure,
  walk: (recalling: Frame) => Effect.Effect<unknown, Failure>,
  spared?: string
): Effect.fn.Return<void, Failure> {
  const { journal, run, interpreter } = frame
  const begun: Array<Begun> = []
  const recall = (call: Call, writes: Cells | undefined): void => {
    const { compensate } = call.step.policy
    if (compensate === undefined || (spared !== undefined && call.path.startsWith(spared))) return
    begun.push({ call, compensate, writes, order: journal?.recordOf(call.path)?.first ?? 0 })
  }
  yield* Effect.ignore(walk({ ...frame, recall }))

  const notUndone: Array<RollbackFailed["notUndone"][number]> = []
  for (const each of begun.toSorted((a, b) => b.order - a.order)) {
    const undo = undoCall(each, frame)
    const { path } = each.call
    if (journal?.recordOf(undo.path)?.end !== undefined) continue
    yield* Effect.match(interpreter.perform(undo), {
      onSuccess: () => run.emit({ type: "node.compensated", path }),
      onFailure: ({ error }) => notUndone.push({ path, error: describeError(error, undo.path) })
    })
  }
  if (notUndone.length > 0) return yield* Effect.fail(rollbackFailed(failure, notUndone))
})
