import * as Schema from "effect/Schema"
import type { Values } from "../../graph/graph.ts"
import type { Recorded } from "../entries.ts"
import { describeError, Failure } from "../failure.ts"
import type { Call } from "../frame.ts"
import { structOf } from "../values/fields.ts"
import { sideStep } from "./side-step.ts"
import { acceptWrites } from "./writes.ts"

const Action = Schema.Literals(["retry", "supply", "giveUp"])

const complaintAbout = (call: Call, { action, writes }: Values): string | undefined => {
  if (action !== "supply") return writes === undefined ? undefined : 'Only the action "supply" takes writes.'
  try {
    acceptWrites(call, writes)
    return undefined
  } catch (failure) {
    return describeError(failure instanceof Failure ? failure.error : failure).message
  }
}

/** The question that asks a person what to do about a node that has failed. */
export const escalationCall = (
  call: Call,
  { index, failure }: Pick<Recorded<"escalated">, "index" | "failure">
): Call => ({
  ...sideStep(call, `escalation[${index}]`, "escalation", {
    work: { kind: "escalation" },
    description: call.step.description,
    writes: [
      { name: "action", key: "action", schema: Action, optional: false },
      { name: "writes", key: "writes", schema: structOf(call.step.writes), optional: true }
    ],
    policy: { validate: (answer) => complaintAbout(call, answer) }
  }),
  about: failure
})
