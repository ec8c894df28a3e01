import * as Effect from "effect/Effect"
import type { NodeStep } from "../../graph/graph.ts"
import type { NodeKind } from "../events.ts"
import type { Failure } from "../failure.ts"
import { assign, type Call, type Flowing, type Frame, type KeyContext } from "../frame.ts"
import { errorWrite } from "../node/error-write.ts"
import { gather } from "../node/reads.ts"

const kindOf = ({ work: { kind } }: NodeStep): NodeKind =>
  kind === "function" ? "node" : kind === "flow" ? "subflow" : kind

/** Gives a node its reads, and puts its result in the context. A skipped node leaves its keys as they were. */
export const runNode = (step: NodeStep, context: KeyContext, frame: Frame): Effect.Effect<Flowing, Failure> => {
  const call: Call = {
    step,
    path: frame.prefix + step.id,
    kind: kindOf(step),
    frame,
    reads: gather(step.reads, context)
  }
  return Effect.map(frame.interpreter.perform(call), (result) => {
    if (result.writes === undefined) for (const [key, cell] of errorWrite(call, result.failure)) context.set(key, cell)
    else for (const { name, key } of step.writes) assign(context, key, result.writes.get(name))
    return "next"
  })
}
