import type { BrokenContract } from "../graph/broken-contract.ts"
import type { FlowGraph } from "../graph/graph.ts"
import { placesIn } from "../graph/traverse.ts"
import { parsePath } from "../journal/path.ts"
import { codecOf } from "../values/codec.ts"

/** The keys that keep a flow from running durably. */
export const secretsIn = (flow: FlowGraph): BrokenContract["problems"] => {
  const written = Array.from(placesIn(flow.steps)).flatMap(({ step, pattern }) =>
    step.kind === "node"
      ? step.writes.map(({ key, schema }) => ({
          key,
          schema,
          who: `Node "${step.id}" writes`,
          path: parsePath(pattern).flatMap((segment) => (segment.kind === "name" ? segment.name : []))
        }))
      : []
  )
  const given = [...flow.input, ...(flow.carry ?? [])].map(({ name, schema }) => ({
    key: name,
    schema,
    who: `Flow "${flow.id}" takes`,
    path: []
  }))
  return [...given, ...written]
    .filter(({ schema }) => codecOf(schema).secret)
    .map(({ who, key, path }) => ({
      key,
      path,
      sentence: `${who} "${key}", which holds a Redacted value, and a durable run would store it. Put the secret in a service.`
    }))
}

export const holdsSecret = (flow: FlowGraph): boolean => secretsIn(flow).length > 0
