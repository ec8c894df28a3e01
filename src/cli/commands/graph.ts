import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Effect from "effect/Effect"
import { toMermaid, toOutline } from "../../index.ts"
import { printable } from "../../progress/text.ts"
import { flowFlag, moduleArgument } from "../arguments.ts"
import { chooseFlow, loadModule } from "../load.ts"
import { printResult, reserveStdout } from "../process.ts"

const format = Flag.Literals("format", ["mermaid", "text"]).pipe(
  Flag.withDescription("A Mermaid flowchart, or an outline"),
  Flag.withDefault("mermaid")
)

export const graph = Command.make(
  "graph",
  { module: moduleArgument, flow: flowFlag, format },
  Effect.fnUntraced(function* (options) {
    reserveStdout()
    const flow = yield* chooseFlow(yield* loadModule(options.module), options.flow)
    printResult(printable(options.format === "mermaid" ? toMermaid(flow.graph) : toOutline(flow.graph)))
  })
).pipe(
  Command.withDescription("Draw a flow without running it"),
  Command.withExamples([
    { command: "keyflow graph order.ts > order.mmd", description: "Save a Mermaid flowchart" },
    { command: "keyflow graph order.ts --format text", description: "Show each step's reads and writes" }
  ])
)
