import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Effect from "effect/Effect"
import { toMermaid, toOutline } from "../../index.ts"
import { flowFlag, jsonFlag, moduleArgument } from "../arguments.ts"
import { chooseFlow, loadModule } from "../load.ts"
import { reserveStdout } from "../process.ts"
import { printJson, printLines } from "../report.ts"

const format = Flag.Literals("format", ["mermaid", "text"]).pipe(
  Flag.withDescription("A Mermaid flowchart, or an outline"),
  Flag.withDefault("mermaid")
)

export const graph = Command.make(
  "graph",
  { module: moduleArgument, flow: flowFlag, format, json: jsonFlag },
  Effect.fnUntraced(function* (options) {
    reserveStdout()
    const flow = yield* chooseFlow(yield* loadModule(options.module), options.flow)
    const diagram = options.format === "mermaid" ? toMermaid(flow.graph) : toOutline(flow.graph)
    if (options.json) printJson({ flow: flow.id, format: options.format, diagram })
    else printLines([diagram])
  })
).pipe(
  Command.withDescription("Draw a flow without running it"),
  Command.withExamples([
    { command: "keyflow graph order.ts > order.mmd", description: "Save a Mermaid flowchart" },
    { command: "keyflow graph order.ts --format text", description: "Show each step's reads and writes" }
  ])
)
