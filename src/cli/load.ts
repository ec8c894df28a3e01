import { once } from "node:events"
import { statSync } from "node:fs"
import { extname } from "node:path"
import { pathToFileURL } from "node:url"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import type { Runnable } from "../builder/runnable.ts"
import { isFlow } from "../builder/values.ts"
import type { Values } from "../graph/graph.ts"
import { withModel } from "./model.ts"
import { registerModuleHooks } from "./module-hooks.ts"
import { originOf } from "./origin.ts"
import { holdsSecret } from "../engine/registry.ts"
import { messageOf, UsageError } from "./usage-error.ts"

/** A flow whose types the command line cannot know. A service that it lacks shows when it runs. */
export type LoadedFlow = Runnable<Values, Values, unknown>

export interface FlowModule {
  readonly path: string
  readonly flows: ReadonlyArray<LoadedFlow>
  readonly defaultFlow: LoadedFlow | undefined
  readonly services: Layer.Layer<never, unknown>
}

const extensions = [".ts", ".mts", ".cts", ".js", ".mjs", ".cjs"]

const refuse = (message: string): Effect.Effect<never, UsageError> => Effect.fail(new UsageError({ message }))

const cannotLoad = (path: string, error: unknown): UsageError =>
  new UsageError({
    message: `Cannot load ${originOf(error) ?? path}: ${messageOf(error)}`,
    reportAs: Predicate.isTagged(error, "BrokenContract") ? "BrokenContract" : undefined
  })

/** With nothing left to wait for, Node would exit without a word. */
const stalled = async (): Promise<never> => {
  await once(process, "beforeExit")
  throw new Error("It awaits a promise that nothing can settle.")
}

const importFile = Effect.fnUntraced(function* (path: string) {
  const found = yield* Effect.try({
    try: () => statSync(path, { throwIfNoEntry: false }),
    catch: (error) => cannotLoad(path, error)
  })
  if (found === undefined) return yield* refuse(`There is no file ${path}.`)
  if (found.isDirectory()) return yield* refuse(`${path} is a folder. Name the file that exports the flow.`)
  if (!extensions.includes(extname(path))) return yield* refuse(`${path} is not a module. Name a .ts or .js file.`)
  registerModuleHooks()
  return yield* Effect.tryPromise({
    try: (): Promise<Values> => Promise.race([import(pathToFileURL(path).href), stalled()]),
    catch: (error) => cannotLoad(path, error)
  })
})

/** Imports a module, and finds the flows and the `services` Layer that it exports. */
export const loadModule = (path: string): Effect.Effect<FlowModule, UsageError> =>
  Effect.gen(function* () {
    const namespace = yield* importFile(path)
    // A CommonJS module's exports arrive as one object.
    const exported =
      Predicate.isObject(namespace["default"]) && !isFlow(namespace["default"])
        ? { ...namespace["default"], ...namespace }
        : namespace
    // The casts give up types that only the module's own compiler could check.
    const flows = [...new Set(Object.values(exported))].filter(isFlow) as ReadonlyArray<LoadedFlow>
    const services = exported["services"] ?? Layer.empty
    if (flows.length === 0) return yield* refuse(`${path} exports no flow. Export one, and end it with .output(...).`)
    if (!Layer.isLayer(services)) return yield* refuse(`The "services" that ${path} exports is not an Effect Layer.`)
    const defaultFlow = flows.find((flow) => flow === exported["default"])
    const graphs = flows.map(({ graph }) => graph)
    return { path, flows, defaultFlow, services: withModel(services as unknown as Layer.Layer<never, unknown>, graphs) }
  })

/** The newest version of the flow with this id; without one, the module's default export or its only flow. */
export const chooseFlow = (module: FlowModule, id: string | undefined): Effect.Effect<LoadedFlow, UsageError> => {
  if (id === undefined && module.defaultFlow !== undefined) return Effect.succeed(module.defaultFlow)
  const ids = [...new Set(module.flows.map((flow) => flow.id))].join(", ")
  const named = module.flows.filter((flow) => id === undefined || flow.id === id)
  const [chosen, rival] = named.toSorted((a, b) => b.graph.version - a.graph.version)
  if (chosen === undefined) return refuse(`${module.path} exports no flow "${id}". It has: ${ids}.`)
  if (named.some((flow) => flow.id !== chosen.id)) {
    return refuse(`${module.path} exports several flows. Choose one with --flow: ${ids}.`)
  }
  return rival?.graph.version === chosen.graph.version
    ? refuse(
        `${module.path} exports several flows with the id "${chosen.id}". Give each an id or a version of its own.`
      )
    : Effect.succeed(chosen)
}

/** A module, less the flows that can have no stored run. */
export const loadDurable = (path: string): Effect.Effect<FlowModule, UsageError> =>
  Effect.map(loadModule(path), (module) => ({
    ...module,
    flows: module.flows.filter(({ graph }) => !holdsSecret(graph))
  }))
