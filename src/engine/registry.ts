import * as Effect from "effect/Effect"
import { BrokenContract } from "../graph/broken-contract.ts"
import type { FlowGraph } from "../graph/graph.ts"
import { placesIn } from "../graph/traverse.ts"
import { codecOf } from "../runtime/values/codec.ts"
import { UnknownFlow } from "./errors.ts"
import type { FlowVersion } from "./store.ts"

const secretsIn = (flow: FlowGraph): BrokenContract["problems"] => {
  const written = Array.from(placesIn(flow.steps)).flatMap(({ step, pattern }) =>
    step.kind === "node"
      ? step.writes.map(({ key, schema }) => ({
          key,
          schema,
          who: `Node "${step.id}" writes`,
          path: pattern.split("/")
        }))
      : []
  )
  const given = flow.input.map(({ name, schema }) => ({ key: name, schema, who: `Flow "${flow.id}" takes`, path: [] }))
  return [...given, ...written]
    .filter(({ schema }) => codecOf(schema).secret)
    .map(({ who, key, path }) => ({
      key,
      path,
      sentence: `${who} "${key}", which holds a Redacted value, and a durable run would store it. Put the secret in a service.`
    }))
}

export const holdsSecret = (flow: FlowGraph): boolean => secretsIn(flow).length > 0

/** The flows that an engine holds, by id and version. */
export class Registry {
  readonly #flows = new Map<string, Map<number, FlowGraph>>()

  get versions(): ReadonlyArray<FlowVersion> {
    return [...this.#flows].flatMap(([flow, versions]) => [...versions.keys()].map((version) => ({ flow, version })))
  }

  /** Holds a flow, in place of any other with its id and version. */
  add(flow: FlowGraph): Effect.Effect<void, BrokenContract> {
    const problems = secretsIn(flow)
    if (problems.length > 0) return Effect.fail(new BrokenContract(problems))
    return Effect.sync(() => {
      this.#flows.set(flow.id, (this.#flows.get(flow.id) ?? new Map<number, FlowGraph>()).set(flow.version, flow))
    })
  }

  find({ flow, version }: FlowVersion): FlowGraph | undefined {
    return this.#flows.get(flow)?.get(version)
  }

  require(wanted: FlowVersion): Effect.Effect<FlowGraph, UnknownFlow> {
    const found = this.find(wanted)
    return found === undefined ? Effect.fail(this.unknown(wanted)) : Effect.succeed(found)
  }

  unknown({ flow, version }: FlowVersion): UnknownFlow {
    const held = [...(this.#flows.get(flow)?.keys() ?? [])]
    const hint =
      held.length === 0 ? "It is not among the engine's flows." : `The engine has version ${held.join(" and ")}.`
    return new UnknownFlow({ flow, version, message: `There is no version ${version} of the flow "${flow}". ${hint}` })
  }
}
