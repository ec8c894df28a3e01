import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { InputOf, OutputOf } from "../builder/types/flow-types.ts"
import type { Capture, CaptureNames } from "../builder/types/inference.ts"
import type { Built } from "../builder/types/nested.ts"
import type { Else, Verdict } from "../builder/types/problem.ts"
import type {
  AnyFlow,
  ErrorsOf,
  InputProblem,
  NeedsOf,
  PauseProblem,
  Provided,
  Served,
  ServiceProblem,
  WithServices
} from "../builder/types/running.ts"
import { BrokenContract } from "../graph/broken-contract.ts"
import { needsEngine } from "../graph/sentences.ts"
import { canPause } from "../graph/traverse.ts"
import type { FlowError } from "../journal/errors.ts"
import { cancelled, type Failure, failureOf } from "../journal/failure.ts"
import { memoize } from "../memoize.ts"
import { type Cells, readAll } from "../values/cell.ts"
import { execute } from "./execute.ts"
import { outputIn } from "./frame.ts"
import { acceptInput, checkBudget, labelsOf } from "./input.ts"
import { ServicesLayer } from "./node/cache.ts"
import { keepAt } from "./node/contract.ts"
import { type RunOptions, RunState } from "./run-state.ts"

export type Run = <F extends AnyFlow | Built, Input>(
  this: NoInfer<Verdict<unknown, Else<InputProblem<F, Input>, PauseProblem<NeedsOf<F>>>>>,
  flow: F,
  input: NoInfer<InputOf<F>> & Capture<Input>,
  options?: RunOptions
) => Effect.Effect<OutputOf<F>, ErrorsOf<F> | FlowError, NeedsOf<F>>

export type RunPromise = <
  F extends AnyFlow | Built,
  Input,
  Options,
  Services = never,
  Named extends PropertyKey = never
>(
  this: NoInfer<
    Verdict<
      unknown,
      Else<
        InputProblem<F, Input>,
        Else<PauseProblem<NeedsOf<F>>, ServiceProblem<"This flow", NeedsOf<F>, Provided<Services, Named, Options>>>
      >
    >
  >,
  flow: F & NoInfer<Served<Provided<Services, Named, Options>>>,
  input: NoInfer<InputOf<F>> & Capture<Input>,
  options?: RunOptions & WithServices<Services> & Capture<Options> & CaptureNames<Named>
) => Promise<OutputOf<F>>

/** The options of `runPromise` for a flow that needs the services `R`. Use it in a function that wraps it. */
export interface PromiseOptions<R> extends RunOptions {
  readonly services: Layer.Layer<R, unknown>
}

const pauses = memoize(canPause)

/** Begins the journal of a run in memory, if it has one. */
export const noteInput = (state: RunState, input: Cells): void => {
  const { journal, salt, nonce } = state
  if (journal !== undefined) state.record({ type: "created", path: "", input: keepAt(state, "", input), salt, nonce })
}

/** Does for a run in memory what an engine does when it stores one. */
const prepare = (state: RunState, input: Cells): Effect.Effect<void, Failure> => {
  const { flow } = state
  noteInput(state, input)
  if (flow.labels === undefined) return Effect.void
  return Effect.mapBoth(labelsOf(flow, input), {
    onFailure: failureOf,
    onSuccess: (labels) => void (state.labels = labels)
  })
}

const asEffect = ({ graph }: AnyFlow, input: unknown, options: RunOptions = {}): Effect.Effect<unknown, unknown> =>
  Effect.withFiber((fiber) => {
    if (graph === undefined) return Effect.die(new TypeError("Only a flow can be run. End its builder with .output()."))
    const state = new RunState(graph, options, fiber)
    // A test may have stubbed the waits.
    if (state.stubs === undefined && pauses(graph))
      return Effect.die(new BrokenContract([{ sentence: needsEngine("This flow"), path: [] }]))
    const accepted = Effect.flatMapEager(checkBudget(options.budget), () =>
      acceptInput(graph.input, input, `The input of "${graph.id}"`, state.maxValueBytes)
    )
    return Effect.flatMap(accepted, (cells) =>
      Effect.mapBoth(
        Effect.flatMapEager(prepare(state, cells), () => execute(state, cells, options.signal)),
        { onSuccess: (keys) => readAll(outputIn(keys, graph)), onFailure: ({ error }) => error }
      )
    )
  })

const asPromise = (flow: AnyFlow, input: unknown, options?: RunOptions & WithServices<never>): Promise<unknown> => {
  const running = asEffect(flow, input, options)
  const services = options?.services
  return Effect.runPromise(
    services === undefined
      ? running
      : withServices(Effect.provideService(running, ServicesLayer, services), services, options?.signal)
  )
}

/** A run hears its own signal. This hears it while the services are still being built, which may take for ever. */
const withServices = <A>(
  running: Effect.Effect<A, unknown>,
  services: Layer.Layer<never, unknown>,
  signal: AbortSignal | undefined
): Effect.Effect<A, unknown> => {
  if (signal === undefined) return Effect.provide(running, services)
  const aborted = Effect.callback<never, unknown>((resume, built) => {
    const cancel = (): void => resume(Effect.fail(cancelled(signal.reason).error))
    if (signal.aborted) cancel()
    else signal.addEventListener("abort", cancel, { signal: built })
  })
  return Effect.scopedWith((scope) =>
    Effect.flatMap(Effect.raceFirst(Layer.buildWithScope(services, scope), aborted), (context) =>
      Effect.provide(running, context)
    )
  )
}

// The casts: the types have proved the output and the errors of the graph, and that it is given its services.

/**
 * Runs a flow in memory, as an Effect. Interrupting it cancels the run.
 *
 * @example
 * const summary = run(digest, { article }).pipe(Effect.catchTag("NodeTimeout", () => Effect.succeed(undefined)))
 */
export const run: Run = asEffect as Run

/**
 * Runs a flow in memory. The promise rejects with the same error that `run` fails with.
 *
 * @example
 * const { summary } = await runPromise(digest, { article }, { signal: AbortSignal.timeout(60_000) })
 */
export const runPromise: RunPromise = asPromise as RunPromise
