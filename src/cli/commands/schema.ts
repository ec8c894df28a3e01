import * as Argument from "effect/cli/Argument"
import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { toolsArgument } from "../arguments.ts"
import { reserveStdout } from "../process.ts"
import { printJson } from "../report.ts"

export const schema = Command.make(
  "schema",
  { module: toolsArgument.pipe(Argument.optional, Argument.map(Option.getOrUndefined)) },
  Effect.fnUntraced(function* ({ module }) {
    reserveStdout()
    const { loadRegistry } = yield* Effect.promise(() => import("../definition.ts"))
    const { definitionSchema, registry } = yield* Effect.promise(() => import("../../definition/index.ts"))
    printJson(definitionSchema(module === undefined ? registry() : yield* loadRegistry(module)))
  })
).pipe(
  Command.withDescription("Print the JSON Schema of definitions, for an editor"),
  Command.withExamples([
    { command: "keyflow schema tools.ts > flow.schema.json", description: "With completion for the module's nodes" }
  ])
)
