import { randomUUID } from "node:crypto"
import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { type EventHook, runPromise } from "../../index.ts"
import { progress } from "../../progress/index.ts"
import { decodeInput, showValues } from "../../runtime/json.ts"
import { flowFlag, jsonFlag, moduleArgument, optionalText } from "../arguments.ts"
import { reportFailure } from "../failure.ts"
import { readJson } from "../input.ts"
import { chooseFlow, loadModule } from "../load.ts"
import { reserveStdout } from "../process.ts"
import { reportRun } from "../report.ts"
import { watchForStop } from "../stop.ts"
import { loadTelemetry } from "../telemetry.ts"
import { UsageError } from "../usage-error.ts"

export const run = Command.make(
  "run",
  {
    module: moduleArgument,
    flow: flowFlag,
    input: optionalText("input", "JSON|@file", "The flow's input; @- reads standard input (default: {})"),
    id: optionalText("id", "RUN", "The run's id (default: a random one)"),
    json: jsonFlag
  },
  Effect.fnUntraced(function* ({ id = randomUUID(), json, ...options }) {
    if (json) reserveStdout()
    if (id === "") return yield* new UsageError({ message: "--id is empty." })
    const given = yield* readJson(options.input ?? "{}", "--input")
    const module = yield* loadModule(options.module)
    const flow = yield* chooseFlow(module, options.flow)
    const input = yield* Effect.mapError(
      decodeInput(flow.graph, given),
      ({ _tag, message }) => new UsageError({ message, reportAs: _tag })
    )

    return yield* Effect.promise(async () => {
      const telemetry = await loadTelemetry()
      const services = Layer.provideMerge(module.services, telemetry.layer)
      const stop = watchForStop()
      const show = progress()
      let path = ""
      const onEvent: EventHook = (event) => {
        // A node's own Effect error does not say where it arose.
        if (event.type === "run.failed") path = event.error.path
        return show(event)
      }
      await runPromise(flow, input, { runId: id, services, signal: stop.signal, onEvent })
        .then((output) => showValues(flow.graph.output, output))
        .then(
          (output) => reportRun({ id, status: "completed", output, error: null }, json),
          (error: unknown) => reportFailure({ id, thrown: error, path, stop: stop.reason() }, json)
        )
      await telemetry.flush()
    })
  })
).pipe(
  Command.withDescription("Run a flow in memory, with live progress"),
  Command.withExamples([
    { command: `keyflow run order.ts --input '{"sku":"bolt"}'`, description: "Run the module's only flow" },
    { command: "keyflow run flows.ts --flow refund --input @refund.json --json", description: "Run one for a script" }
  ])
)
