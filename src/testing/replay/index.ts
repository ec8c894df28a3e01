// Takes today's code through a recorded run, as an incremental build takes it through unchanged files.
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Result from "effect/Result"
import type { Runnable } from "../../builder/runnable.ts"
import type { FlowGraph, Values } from "../../graph/graph.ts"
import type { Charge } from "../../graph/model-work.ts"
import { addUsage, type Usage } from "../../graph/usage.ts"
import { InvalidInput } from "../../journal/errors.ts"
import { type Failure, invalid } from "../../journal/failure.ts"
import type { Recording } from "../../journal/recording.ts"
import { execute } from "../../runtime/execute.ts"
import { checkBudget, invalidInput } from "../../runtime/input.ts"
import { noteInput } from "../../runtime/run.ts"
import { type RunOptions, RunState } from "../../runtime/run-state.ts"
import { type Cells, readAll } from "../../values/cell.ts"
import { jsonOfText } from "../../values/tagged.ts"
import { interpreterIn } from "./blocks.ts"
import { liveIn } from "./live.ts"
import { asRecording, Recorded } from "./recorded.ts"
import { type Change, changesIn, isUnknown, ReplayState } from "./state.ts"

export { cannotScore, score, type Scored } from "./score.ts"
export { asRecording, type Change, liveIn }

/** The options of `replay`. */
export interface ReplayOptions extends Pick<RunOptions, "budget" | "signal" | "onEvent"> {
  /**
   * The steps that run, by path. `"visit/fetch"` stands for that step in every item or round, and the path of a
   * container or subflow for the steps in it. `"*"` stands for every step whose reads have changed or that has no
   * recorded result. A step with `sends`, `compensate` or `confirm` runs only if its own path is here.
   */
  readonly live?: ReadonlyArray<string> | undefined
  /** What the steps that run need, such as a model. */
  readonly services?: Layer.Layer<never, unknown> | undefined
}

/** What `replay` found. */
export interface Replayed<Output = Values> {
  /** Without the keys that depend on a stale step. */
  readonly output: Partial<Output>
  /** The paths of the steps that ran. */
  readonly ran: ReadonlyArray<string>
  /** Each value that those wrote differently. */
  readonly changed: ReadonlyArray<Change>
  /** The paths of the steps that have no result for what they read, and did not run. */
  readonly stale: ReadonlyArray<string>
  /** What the whole run would use today: the steps that ran, and the recorded usage of the others. */
  readonly usage: Usage
  /** What the replay itself used. */
  readonly spent: Usage
}

/** A replay however it ended, for a report. */
export interface Replay extends Replayed {
  readonly failure: Failure | undefined
  /** What it took of its budget. A call of unknown usage takes all that it might have used. */
  readonly charged: Charge
  /** The output in JSON form, and as a recording would hold it. */
  readonly json: Values
  readonly stored: Values
  /** The keys that are missing from it because they depend on a stale step. */
  readonly leftOut: ReadonlyArray<string>
  /** How the others differ from the recorded output. */
  readonly outputChanges: ReadonlyArray<Change>
}

const known = new Set(["live", "services", "budget", "signal", "onEvent"])

/** Throws an `InvalidInput`. */
const prepare = (flow: FlowGraph, recording: Recording, options: ReplayOptions): readonly [ReplayState, Cells] => {
  const { live = [] } = options
  const unknown = Object.keys(options).find((name) => !known.has(name))
  if (unknown !== undefined)
    throw invalid(unknown, `replay has no option "${unknown}". It has: ${[...known].join(", ")}.`)
  if (!Array.isArray(live) || live.some((path) => typeof path !== "string"))
    throw invalid("live", '"live" must be a list of paths.')
  if (recording.flow !== flow.id)
    throw invalid("recording", `The recording is of the flow "${recording.flow}", and not of "${flow.id}".`)
  const recorded = new Recorded(recording)
  const fields = [...flow.input, ...(flow.carry ?? []).map((field) => ({ ...field, optional: true }))]
  const { cells, problems } = recorded.cells("", fields, recording.input)
  if (problems !== undefined) throw invalidInput(fields, `The recorded input of "${recording.id}"`, problems)
  return [new ReplayState(recorded, liveIn(flow, live)), cells]
}

/** Replays a recording that has been checked. The services of its live steps are the caller's to provide. */
export const replayRecording = Effect.fnUntraced(function* (
  flow: FlowGraph,
  recording: Recording,
  options: ReplayOptions
): Effect.fn.Return<Replay, InvalidInput> {
  const prepared = Result.try(() => prepare(flow, recording, options))
  if (Result.isFailure(prepared))
    return yield* prepared.failure instanceof InvalidInput ? prepared.failure : Effect.die(prepared.failure)
  const [replay, input] = prepared.success
  yield* checkBudget(options.budget)
  const { id: runId, tenant, labels, output: before } = recording
  const run = yield* Effect.withFiberSucceed((fiber) => new RunState(flow, { ...options, runId, tenant }, fiber))
  run.labels = labels
  noteInput(run, input)
  const scope = { replay, follows: replay.live.follows, guarded: false, recordedAs: String, program: undefined }
  const ended = yield* Effect.result(execute(run, input, options.signal, interpreterIn(scope)))
  const keys: Cells = Result.isSuccess(ended) ? ended.success : new Map()
  const cells = new Map(
    flow.output.flatMap(({ name }) =>
      keys.has(name) && !isUnknown(keys.get(name)) ? [[name, keys.get(name)!] as const] : []
    )
  )
  const names = new Set([...flow.output.map(({ name }) => name), ...Object.keys(before ?? {})])
  const parsed = (parse: (text: string) => unknown): Values =>
    Object.fromEntries(Array.from(cells, ([name, { text }]) => [name, parse(text)]))
  const { usage: spent, spent: charged } = run.meter.spending
  return {
    get output() {
      return readAll(cells)
    },
    ran: [...replay.ran],
    changed: replay.changed,
    stale: [...replay.stale],
    usage: addUsage(replay.reused, spent),
    spent,
    charged,
    get json() {
      return parsed(jsonOfText)
    },
    get stored() {
      return parsed(JSON.parse)
    },
    leftOut: [...names].filter((name) => isUnknown(keys.get(name))),
    failure: Result.isFailure(ended) ? ended.failure : undefined,
    outputChanges: Result.isFailure(ended)
      ? []
      : changesIn(
          "",
          Array.from(names, (name) => ({ name })),
          before ?? {},
          keys
        )
  }
})

/**
 * Takes a flow through a recorded run, in memory, and runs only the steps that `live` allows. Use it to see what a
 * changed prompt or node does to a real run, without sending anything again. A step with the same path and the same
 * reads gets its recorded result. If the flow fails, the promise rejects as `runPromise` does.
 *
 * @example
 * const recording = await engine.export(id)
 * const { output, changed, stale } = await replay(digest, recording, { live: ["summarize", "*"], services })
 */
export const replay = async <Output>(
  flow: Runnable<never, Output, unknown, unknown>,
  recording: Recording,
  options: ReplayOptions = {}
): Promise<Replayed<Output>> => {
  if (flow.graph === undefined) throw new TypeError("Only a flow can be replayed. End its builder with .output().")
  const replaying = replayRecording(flow.graph, asRecording(recording), options)
  const { failure, output, ran, changed, stale, usage, spent } = await Effect.runPromise(
    Effect.provide(replaying, options.services ?? Layer.empty)
  )
  if (failure !== undefined) throw failure.error
  // The builder's types have proved that this is the output of this graph.
  return { output: output as Partial<Output>, ran, changed, stale, usage, spent }
}
