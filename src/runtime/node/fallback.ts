import type { Fallback, NodeStep } from "../../graph/graph.ts"
import type { Call } from "../frame.ts"
import { gather, lenientInput } from "./reads.ts"
import { sideStep } from "./side-step.ts"

const standIn = (call: Call, step: NodeStep): Call => ({
  ...sideStep(call, "fallback", "fallback", step),
  reads: gather(step.reads, call.reads)
})

/** A fallback is a step of its own, whose context is the failed node's input. */
export const fallbackCall = (call: Call, { use }: Fallback, error: unknown): Call =>
  typeof use === "function"
    ? sideStep(call, "fallback", "fallback", {
        writes: call.step.writes.map((write) => ({ ...write, key: write.name })),
        work: { kind: "function", run: (_, step) => use(lenientInput(call), error, step) }
      })
    : standIn(call, use)
