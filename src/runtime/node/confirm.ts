import * as Schema from "effect/Schema"
import type { Write } from "../../graph/graph.ts"
import type { Call } from "../frame.ts"
import { sideStep } from "./side-step.ts"

const writes: ReadonlyArray<Write> = [{ name: "approved", key: "approved", schema: Schema.Boolean, optional: false }]

/** The question that `confirm` asks before a node runs. It shows the node's reads as the node would get them. */
export const confirmCall = (call: Call): Call => {
  const { description } = call.step
  const asking = sideStep(call, "confirm", "confirm", {
    work: { kind: "confirm", require: "approved" },
    writes,
    description
  })
  return { ...asking, step: { ...asking.step, reads: call.step.reads.map((read) => ({ ...read, key: read.name })) } }
}
