import { randomUUID } from "node:crypto"
import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"
import { decodeInput } from "../../runtime/json.ts"
import { flowFlag, jsonFlag, moduleArgument, optionalText } from "../arguments.ts"
import { runInMemory } from "../in-memory.ts"
import { readJson } from "../input.ts"
import { chooseFlow, loadModule } from "../load.ts"
import { reserveStdout } from "../process.ts"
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

    return yield* Effect.promise(() => runInMemory({ id, flow, input, services: module.services }, json))
  })
).pipe(
  Command.withDescription("Run a flow in memory, with live progress"),
  Command.withExamples([
    { command: `keyflow run order.ts --input '{"sku":"bolt"}'`, description: "Run the module's only flow" },
    { command: "keyflow run flows.ts --flow refund --input @refund.json --json", description: "Run one for a script" }
  ])
)
