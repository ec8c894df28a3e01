import * as Effect from "effect/Effect"
import { ErrorInfo } from "../../graph/error-info.ts"
import type { NodeStep } from "../../graph/graph.ts"
import { describeError, type Failure } from "../failure.ts"
import { assign, type Flowing, type Frame, type KeyContext } from "../frame.ts"
import { gather } from "../node/reads.ts"
import { type Cell, makeCell } from "../values/cell.ts"
import { codecOf } from "../values/codec.ts"

export const errorCell = ({ error, path }: Failure): Cell =>
  makeCell(codecOf(ErrorInfo), describeError(error, path), Infinity)

/** Gives a node its reads, and puts its result in the context. A skipped node leaves its keys as they were. */
export const runNode = (step: NodeStep, context: KeyContext, frame: Frame): Effect.Effect<Flowing, Failure> => {
  const kind = step.work.kind === "flow" ? "subflow" : "node"
  const performed = frame.interpreter.perform({
    step,
    path: frame.prefix + step.id,
    kind,
    frame,
    reads: gather(step.reads, context)
  })
  return Effect.map(performed, (result) => {
    if (result.writes !== undefined) {
      for (const { name, key } of step.writes) assign(context, key, result.writes.get(name))
    } else if (result.failure !== undefined && step.policy.errorInto !== undefined) {
      context.set(step.policy.errorInto, errorCell(result.failure))
    }
    return "next"
  })
}
