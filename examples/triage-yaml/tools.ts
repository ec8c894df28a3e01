import { Schema as S } from "effect"
import { node } from "keyflow"

export { lookUpOrder, refund } from "../triage/tools.ts"

export const compose = node("compose", {
  description: "Makes a text the reply to the customer",
  reads: { text: S.String },
  writes: { reply: S.String },
  run: ({ text }) => ({ reply: text })
})
