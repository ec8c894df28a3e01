import * as Predicate from "effect/Predicate"
import type { NodeStep } from "../graph/graph.ts"

// A string, not a symbol or a class, so that two copies of the package know each other's values.
export const brand = "~keyflow"

export const hasBrand = (value: unknown, kind: "node" | "flow"): value is { readonly step: NodeStep } =>
  Predicate.hasProperty(value, brand) && value[brand] === kind

/** The step of a node or flow; undefined for any other value. */
export const stepOf = (value: unknown): NodeStep | undefined =>
  hasBrand(value, "node") || hasBrand(value, "flow") ? value.step : undefined
