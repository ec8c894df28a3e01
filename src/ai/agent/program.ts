// The loop. It is run again over the journal, so its course depends on nothing but what its steps gave.
import * as Effect from "effect/Effect"
import type { Values } from "../../graph/graph.ts"
import type { Program, ProgramSteps } from "../../graph/model-work.ts"
import { attributesOf, operations } from "../conventions.ts"
import { callTool } from "./call-tool.ts"
import type { Answered, Exchange } from "./history.ts"
import { ToolResult } from "./results.ts"
import { TurnLimit } from "./turn-limit.ts"
import { type Agent, type Turn, turnMaker } from "./turn.ts"

export const programOf = (agent: Agent): Program => {
  const { id, description, tools, maxTurns } = agent
  const turnStep = turnMaker(agent)

  const run = Effect.fnUntraced(function* (input: Values, steps: ProgramSteps): Effect.fn.Return<unknown, unknown> {
    const { path, retry } = steps
    steps.annotate(attributesOf({ operation: operations.invokeAgent, agentName: id, agentDescription: description }))
    const complaint = (writes: Values): string | undefined => steps.complaint(writes)
    const exchanges: Array<Exchange> = []
    let opening: Turn["opening"]
    let made = 0
    for (let index = 0; ; index++) {
      const { writes } = yield* steps.perform(
        `turn[${index}]`,
        turnStep({ opening, exchanges, retry, complaint }),
        input
      )
      // A turn is never skipped, and its writes have passed their schemas.
      const turn = writes as Turn
      if (turn.answer !== undefined) return turn.answer
      // Calls in the last turn do not run: they would have their effects, and no model would see their results.
      if (index + 1 >= maxTurns) break
      opening ??= turn.opening
      const answered: Array<Answered> = []
      for (const call of turn.calls) {
        const outcome =
          "refused" in call ? { error: call.refused } : yield* callTool(tools, call, `call[${made++}]`, input, steps)
        answered.push({ id: call.id, name: call.name, result: new ToolResult(outcome) })
      }
      exchanges.push({ content: turn.content, answered, complaint: turn.complaint })
    }
    const message = `"${path}" had no valid answer at its limit of ${maxTurns} turn${maxTurns > 1 ? "s" : ""}.`
    return yield* new TurnLimit({ path, maxTurns, message })
  })

  const anyTurn = turnStep({ opening: undefined, exchanges: [], retry: undefined, complaint: () => undefined })
  const parts = [{ place: "turn[]", step: anyTurn }, ...tools.map(({ step }) => ({ place: "call[]", step }))]
  return { ...agent.traits, kind: "program", parts, run }
}
