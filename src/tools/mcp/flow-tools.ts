// Flows as MCP tools. A client can start a run and look at it; no tool answers a wait.
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { succeeded } from "../../ai/agent/results.ts"
import { namer } from "../../ai/agent/tool-names.ts"
import type { Runnable } from "../../builder/runnable.ts"
import type { OpenEngine } from "../../engine/open-engine.ts"
import type { Run } from "../../engine/run-view.ts"
import { hasEnded, runStatuses } from "../../engine/status.ts"
import type { Values } from "../../graph/graph.ts"
import type { ErrorInfo } from "../../graph/error-info.ts"
import { describeError } from "../../journal/failure.ts"
import { decodeInput } from "../../runtime/input.ts"
import { fieldOf, jsonSchemaOf, lacksJsonSchema, outputSchemaOf, structOf } from "../../values/index.ts"

export interface Offer {
  readonly engine: OpenEngine<never>
  readonly flows: ReadonlyArray<Runnable<Values, Values, unknown>>
  /** The milliseconds after which a call returns, and leaves its run going. */
  readonly patience: number
  /** Whether the server is going down, which suspends the runs that a withdrawn call would cancel. */
  readonly isClosing: () => boolean
  readonly onPause: (run: Run) => void
}

interface CallResult {
  readonly text: string
  readonly structured?: Values
  /** In base64. `text` has only the size of each. */
  readonly images?: ReadonlyArray<{ readonly mediaType: string; readonly data: string }>
  readonly isError: boolean
}

export interface FlowTool {
  readonly descriptor: Values
  readonly call: (given: unknown) => Effect.Effect<CallResult>
}

const statusTool = "keyflow_run_status"

const replySchema = (output: Schema.Constraint): Values =>
  outputSchemaOf(
    Object.entries({
      runId: Schema.String,
      status: Schema.Literals(runStatuses),
      output: Schema.optionalKey(output),
      waits: Schema.Array(
        Schema.Struct({ path: Schema.String, kind: Schema.String, description: Schema.optionalKey(Schema.String) })
      ),
      error: Schema.optionalKey(Schema.Struct({ _tag: Schema.String, message: Schema.String, path: Schema.String })),
      note: Schema.optionalKey(Schema.String)
    }).map(([name, schema]) => fieldOf(name, schema))
  )

/** What a wait reads is for whoever answers it, so the client is not shown that. */
const replyOf = ({ id, status, output, waits, error }: Run, values: unknown): CallResult => {
  const ended = hasEnded({ status })
  const structured = {
    runId: id,
    status,
    ...(output !== null && { output }),
    waits: waits.map(({ path, kind, description }) => ({ path, kind, ...(description && { description }) })),
    ...(error !== null && { error: { _tag: error._tag, message: error.message, path: error.path } }),
    ...(!ended && {
      note: `The run has not ended, and you cannot answer its waits. Do not start it again: ask ${statusTool} later.`
    })
  }
  const outcome = succeeded(values, structured)
  const files = ("files" in outcome && outcome.files) || []
  const images = files.flatMap(({ mediaType, data }) =>
    mediaType.startsWith("image/") && typeof data === "string" ? [{ mediaType, data }] : []
  )
  const shown = images.length > 0 && "data" in outcome ? outcome.data : structured
  return { text: JSON.stringify(shown), structured, images, isError: error !== null }
}

const attempt = <A>(work: () => Promise<A>): Effect.Effect<A, ErrorInfo> =>
  Effect.tryPromise({ try: work, catch: (error) => describeError(error) })

/** `found` gives a run in its JSON form, in which bytes cannot be told from text. Its output's values tell them apart. */
const replyTo = ({ engine }: Offer, found: Effect.Effect<Run, unknown>): Effect.Effect<CallResult> =>
  Effect.flatMap(found, (run) =>
    attempt(async () => replyOf(run, run.output && (await engine.get(run.id).catch(() => undefined))?.output))
  ).pipe(Effect.catch((error) => Effect.succeed({ text: describeError(error).message, isError: true })))

const flowTool = (offer: Offer, flow: Offer["flows"][number], name: string): FlowTool => {
  const { engine, patience, isClosing, onPause } = offer
  const { graph } = flow
  const unshown = lacksJsonSchema(`Flow "${graph.id}"`, graph.input)
  if (unshown !== undefined) throw new Error(unshown)
  const follow = (id: string): Effect.Effect<Run, unknown> =>
    attempt(() => engine.settled(id, { json: true })).pipe(
      Effect.timeoutOrElse({ duration: patience, orElse: () => attempt(() => engine.get(id, { json: true })) }),
      Effect.tap((run) => Effect.sync(() => run.status === "paused" && onPause(run)))
    )
  // The client of a withdrawn call never learns the run's id, so the run must not go on unseen.
  const cancel = (id: string): Effect.Effect<void> =>
    isClosing() ? Effect.void : Effect.ignore(attempt(() => engine.cancel(id)))
  return {
    descriptor: {
      name,
      description: graph.description ?? `Runs the flow "${graph.id}".`,
      inputSchema: jsonSchemaOf(graph.input),
      outputSchema: replySchema(structOf(graph.output))
    },
    call: (given) =>
      replyTo(
        offer,
        Effect.flatMap(decodeInput(graph, given ?? {}, { mayBeRounded: true }), (input) =>
          Effect.uninterruptibleMask((restore) =>
            Effect.flatMap(
              attempt(() => engine.start(flow, input)),
              (id) => Effect.onInterrupt(restore(follow(id)), () => cancel(id))
            )
          )
        )
      )
  }
}

const runStatus = (offer: Offer): FlowTool => ({
  descriptor: {
    name: statusTool,
    description: "Tells how a run stands, and gives its output once it has completed.",
    inputSchema: { type: "object", properties: { runId: { type: "string" } }, required: ["runId"] },
    outputSchema: replySchema(Schema.Record(Schema.String, Schema.Json)),
    annotations: { readOnlyHint: true, destructiveHint: false }
  },
  call: (given) =>
    replyTo(
      offer,
      attempt(async () => {
        const { runId } = Schema.decodeUnknownSync(Schema.Struct({ runId: Schema.String }))(given)
        const run = await offer.engine.get(runId, { json: true })
        // The store may also hold the runs of flows that are not on offer.
        if (!offer.flows.some(({ graph }) => graph.id === run.flow)) throw new Error(`There is no run "${runId}".`)
        return run
      })
    )
})

export const flowTools = (offer: Offer): ReadonlyArray<FlowTool> => {
  const ids = offer.flows.map(({ graph }) => graph.id)
  if (ids.includes(statusTool)) throw new Error(`A flow on offer cannot have the id "${statusTool}".`)
  const nameOf = namer(ids)
  return [...offer.flows.map((flow) => flowTool(offer, flow, nameOf(flow.graph.id))), runStatus(offer)]
}
