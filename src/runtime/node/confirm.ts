import { confirmation } from "../../graph/confirmation.ts"
import type { Call } from "../frame.ts"
import { sideStep } from "./side-step.ts"

/** The question that `confirm` asks before a node runs. It shows the node's reads as the node would get them. */
export const confirmCall = (call: Call): Call => {
  const { description } = call.step
  const asking = sideStep(call, "confirm", "confirm", { ...confirmation, description })
  return { ...asking, step: { ...asking.step, reads: call.step.reads.map((read) => ({ ...read, key: read.name })) } }
}
