import * as Schema from "effect/Schema"
import type { NodeStep } from "./graph.ts"

/** The question that `confirm` asks, and its answer. */
export const confirmation: Pick<NodeStep, "work" | "writes"> = {
  work: { kind: "confirm", require: "approved" },
  writes: [{ name: "approved", key: "approved", schema: Schema.Boolean, optional: false }]
}
