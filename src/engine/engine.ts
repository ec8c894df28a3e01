import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import * as Tracer from "effect/Tracer"
import type { Durable, Runnable } from "../builder/runnable.ts"
import { BrokenContract } from "../graph/broken-contract.ts"
import type { FlowGraph } from "../graph/graph.ts"
import { NodeCache } from "../runtime/node/cache-store.ts"
import { defaultMaxValueBytes, type RunOptions } from "../runtime/run-state.ts"
import { type Core, whileOpen } from "./core.ts"
import { decodeEntry } from "./entry-codec.ts"
import type { Operations } from "./operations.ts"
import { answer } from "./operations/answer.ts"
import { cancel, check, prune, resume, resumeAll } from "./operations/control.ts"
import { events } from "./operations/events.ts"
import { fork } from "./operations/fork.ts"
import { get, settled } from "./operations/look.ts"
import { start } from "./operations/start.ts"
import { poll } from "./poll.ts"
import { Registry } from "./registry.ts"
import { Store, type StoreError } from "./store.ts"
import { loadRun, requireRow } from "./stored-run.ts"
import { listed } from "./summary.ts"
import { Worker } from "./worker.ts"

export type AnyFlow = Runnable<never, unknown, unknown, unknown>

/** The services that these flows need from whoever opens their engine. */
export type ServicesOf<Flow> = Flow extends Runnable<never, unknown, unknown, infer R> ? Exclude<R, Durable> : never

export interface EngineOptions<Flow extends AnyFlow = AnyFlow> extends Pick<
  RunOptions,
  "onEvent" | "captureValues" | "maxValueBytes"
> {
  readonly flows: ReadonlyArray<Flow>
  /** How many runs may be in memory at once; the rest wait as `pending`. 1,000 by default. */
  readonly maxRuns?: number | undefined
  /** With `false` the engine takes up only the runs that it is asked about, and not crashed or due ones. */
  readonly recover?: boolean | undefined
  /** Makes flows from the definitions that runs keep. Only needed for a definition whose flow the engine does not hold. */
  readonly definitions?: ((text: string) => FlowGraph) | undefined
}

const refuse = (sentence: string): Effect.Effect<never, BrokenContract> =>
  Effect.fail(new BrokenContract([{ sentence, path: [] }]))

const operationsOf = (core: Core): Operations<"effect"> => {
  const { store, registry, worker, now } = core
  const open =
    <Given extends ReadonlyArray<unknown>, A, E>(operation: (core: Core, ...given: Given) => Effect.Effect<A, E>) =>
    (...given: Given) =>
      whileOpen(core, () => operation(core, ...given))
  return {
    start: (flow, input, options) => open(start)(flow.graph, input, options),
    // A run's id carries the type of its flow's output.
    get: open(get) as Operations<"effect">["get"],
    settled: open(settled) as Operations<"effect">["settled"],
    list: (filter = {}) => whileOpen(core, () => Effect.map(store.list(filter), (rows) => rows.map(listed))),
    waits: (filter = {}) =>
      whileOpen(core, () =>
        Effect.map(store.allWaits(filter), (waits) =>
          waits.map(({ info, position, runId, flow, path }) => ({ position, runId, flow, path, ...JSON.parse(info) }))
        )
      ),
    answer: (id, wait, value, options) => open(answer)(id, typeof wait === "string" ? wait : wait.step, value, options),
    resume: open(resume),
    resumeAll: open(resumeAll),
    cancel: open(cancel),
    fork: open(fork),
    prune: open(prune),
    check: open(check),
    flows: () => whileOpen(core, () => Effect.succeed(registry.flows)),
    register: ({ graph }, { hot = false } = {}) =>
      whileOpen(core, () =>
        Effect.andThen(
          registry.add(graph, hot ? now() : undefined),
          store.reconsider({ flow: graph.id, version: graph.version }, now())
        )
      ),
    flowOf: (id) =>
      whileOpen(core, () =>
        Effect.flatMap(Effect.all([requireRow(store, id), loadRun(store, id)]), (run) => registry.flowOf(...run))
      ),
    journal: (id, { after = 0 } = {}) =>
      whileOpen(core, () =>
        Effect.map(Effect.andThen(requireRow(store, id), store.journal(id, after)), (rows) => rows.map(decodeEntry))
      ),
    events: (id, options) => events(core, id, options),
    advance: (name, to) => whileOpen(core, () => store.advance(name, to)),
    close: ({ drain = 0 } = {}) => worker.close(Duration.toMillis(drain))
  }
}

const make = Effect.fnUntraced(function* ({
  flows,
  maxRuns = 1000,
  recover = true,
  definitions,
  ...runOptions
}: EngineOptions): Effect.fn.Return<Operations<"effect">, StoreError | BrokenContract, Store | Scope.Scope> {
  if (!(maxRuns >= 1)) return yield* refuse('"maxRuns" must be at least 1.')
  const store = yield* Store
  const clock = yield* Clock.Clock
  const now = (): number => clock.currentTimeMillisUnsafe()
  const registry = new Registry(definitions)
  for (const { graph } of flows) {
    if (graph === undefined) return yield* refuse("An engine holds only flows. End each builder with .output().")
    const held = registry.find({ flow: graph.id, version: graph.version })
    if (held !== undefined && held !== graph)
      return yield* refuse(`Two flows are "${graph.id}", version ${graph.version}.`)
    yield* registry.add(graph)
  }
  if (recover) for (const held of registry.versions) yield* store.reconsider(held, now())

  // A run is under its own trace, and not under the span in which the engine happened to be opened.
  const services = Context.add(Context.omit(Tracer.ParentSpan)(yield* Effect.context()), NodeCache, store.cache)
  const worker = new Worker({ store, registry, services, runOptions, maxRuns })
  yield* Effect.forkScoped(worker.dispatch)
  yield* Effect.addFinalizer(() => worker.close(0))
  yield* Effect.forkScoped(poll(store, registry, worker, recover))
  const traced = (yield* Tracer.Tracer) !== Tracer.nativeTracer
  return operationsOf({
    store,
    registry,
    worker,
    now,
    traced,
    maxValueBytes: runOptions.maxValueBytes ?? defaultMaxValueBytes
  })
})

/**
 * Durable runs as an Effect service. `openEngine` is the same with promises.
 *
 * @example
 * const EngineLive = Engine.layer({ flows: [expenses] }).pipe(Layer.provide(sqlite("runs.db")))
 */
export class Engine extends Context.Service<Engine, Operations<"effect">>()("keyflow/Engine") {
  static layer<Flow extends AnyFlow>(
    options: EngineOptions<Flow>
  ): Layer.Layer<Engine, StoreError | BrokenContract, Store | ServicesOf<Flow>> {
    return Layer.effect(Engine, make(options))
  }
}
