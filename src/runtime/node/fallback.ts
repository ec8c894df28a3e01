import type { Fallback, NodeStep } from "../../graph/graph.ts"
import type { Call } from "../frame.ts"
import { gather, lenientInput } from "./reads.ts"

const stepOf = (call: Call, { use }: Fallback, error: unknown): NodeStep => {
  if (typeof use !== "function") return use
  const { id, reads, writes } = call.step
  return {
    kind: "node",
    id,
    reads: reads.map(({ name, optional }) => ({ name, key: name, optional, schema: undefined })),
    writes: writes.map((write) => ({ ...write, key: write.name })),
    work: { kind: "function", run: (_, step) => use(lenientInput(call), error, step) },
    policy: {}
  }
}

/** A fallback is a step of its own, whose context is the failed node's input. */
export const fallbackCall = (call: Call, fallback: Fallback, error: unknown): Call => {
  const step = stepOf(call, fallback, error)
  const frame = { ...call.frame, parent: call.path }
  return { step, path: `${call.path}:fallback`, kind: "fallback", frame, reads: gather(step.reads, call.reads) }
}
