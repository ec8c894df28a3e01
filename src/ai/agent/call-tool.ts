import * as Effect from "effect/Effect"
import type { Values } from "../../graph/graph.ts"
import type { Performed, ProgramSteps } from "../../graph/model-work.ts"
import { Rejected } from "../../journal/errors.ts"
import { describeError } from "../../journal/failure.ts"
import { programStepPath, sidePath } from "../../journal/path.ts"
import { attributesOf, operations } from "../conventions.ts"
import { readArguments } from "./arguments.ts"
import { failed, type ToolOutcome, succeeded } from "./results.ts"
import type { Tool } from "./tools.ts"
import type { ToolCall } from "./turn.ts"

const resultOf = (performed: Performed): ToolOutcome => {
  if (performed.writes !== undefined) return succeeded(performed.writes, performed.json)
  if (performed.error === undefined) return failed("Skipped", "The tool did not run: it does not apply to this call.")
  const { _tag, message } = describeError(performed.error)
  return failed(_tag, message)
}

/** With what a person said of the call. A model that did not hear of a correction would report what it had asked for. */
const outcomeOf = (performed: Performed, path: string): ToolOutcome => {
  const error = performed.writes === undefined ? performed.error : undefined
  if (performed.confirmed === undefined && error === undefined) return resultOf(performed)
  const { approved, reason, reads } = performed.confirmed ?? {}
  const because = (text: unknown): string => (typeof text === "string" && text !== "" ? ` Their reason: ${text}` : "")
  if (error instanceof Rejected && error.path === sidePath(path, "confirm"))
    return failed(error._tag, `A person declined this call, so it did not run.${because(error.note)}`)
  const changed =
    Object.keys(reads ?? {}).length > 0 ? ` with these arguments in place of yours: ${JSON.stringify(reads)}` : ""
  const remarks = approved === true && (changed !== "" || because(reason) !== "")
  return {
    ...resultOf(performed),
    ...(remarks && { note: `A person approved this call${changed}.${because(reason)}` })
  }
}

/** Performs a call that its turn accepted. `input` is the agent's own. */
export const callTool = Effect.fnUntraced(function* (
  tools: ReadonlyArray<Tool>,
  call: Extract<ToolCall, { readonly tool: string }>,
  place: string,
  input: Values,
  steps: ProgramSteps
): Effect.fn.Return<ToolOutcome, unknown> {
  // The code may have changed since that turn. If the call had begun by then, the run is stopped before it gets here.
  const tool = tools.find(({ step }) => step.id === call.tool)
  if (tool === undefined) return failed("UnknownTool", "This tool is no longer offered.")
  const { checked, complaint } = readArguments(tool, call.input)
  // A refinement, such as "is in the future", may have held only when the call began.
  if (checked === undefined && !steps.hasBegun(place, tool.step)) return failed("InvalidArguments", complaint)

  const given = Object.entries(input).filter(([key]) => tool.given.includes(key))
  const reads = { ...checked, ...Object.fromEntries(given) }
  const { name, description } = tool.offered
  const path = programStepPath(steps.path, place, call.tool)
  const attributes = attributesOf({
    operation: operations.executeTool,
    toolName: name,
    toolDescription: description,
    toolType: "function",
    toolCallId: call.id
  })
  const span = { name: `${operations.executeTool} ${name}`, attributes }
  return outcomeOf(yield* steps.perform(place, tool.step, reads, span), path)
})
