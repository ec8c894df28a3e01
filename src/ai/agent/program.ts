// The loop. It is run again over the journal, so its course depends on nothing but what its steps gave.
import * as Effect from "effect/Effect"
import type { Values } from "../../graph/graph.ts"
import type { Program, ProgramSteps } from "../../graph/model-work.ts"
import { asChecked } from "../../values/fields.ts"
import { attributesOf, operations } from "../conventions.ts"
import { TurnLimit } from "../errors.ts"
import { said } from "../history.ts"
import type { Message, ToolResultPart } from "../messages.ts"
import { callTool } from "./call-tool.ts"
import { type ToolOutcome, resultPart } from "./results.ts"
import { type Agent, exchangeOf, type Turn, turnMaker } from "./turn.ts"

export const programOf = (agent: Agent): Program => {
  const { id, description, tools, maxTurns, history, concurrency } = agent
  const turnStep = turnMaker(agent)

  const run = Effect.fnUntraced(function* (input: Values, steps: ProgramSteps): Effect.fn.Return<unknown, unknown> {
    const { path, retry } = steps
    steps.annotate(attributesOf({ operation: operations.invokeAgent, agentName: id, agentDescription: description }))
    const complaint = (writes: Values): string | undefined => steps.complaint(writes)
    const earlier = history.earlier(input)
    const [since, kept]: [Array<Message>, Array<Message>] = [[], []]
    let opening: Turn["opening"]
    let made = 0
    for (let index = 0; ; index++) {
      const conversation = { opening, earlier, since, kept, retry, complaint }
      const { writes } = yield* steps.perform(`turn[${index}]`, turnStep(conversation), input)
      // A turn is never skipped, and its writes have passed their schemas.
      const turn = writes as Turn
      opening ??= turn.opening
      if (turn.answer !== undefined)
        return history.writes(
          asChecked(agent.format.writes, turn.answer),
          input,
          exchangeOf(opening?.prompt ?? "", kept, turn.content)
        )
      // Calls in the last turn do not run: they would have their effects, and no model would see their results.
      if (index + 1 >= maxTurns) break
      since.push({ role: "assistant", content: turn.content })
      if (turn.complaint !== undefined) {
        since.push({ role: "user", content: turn.complaint })
        continue
      }
      const placed = turn.calls.map((call) => ({ call, place: "refused" in call ? "" : `call[${made++}]` }))
      const answer = (
        { call, place }: (typeof placed)[number],
        own: ProgramSteps
      ): Effect.Effect<ToolResultPart, unknown> =>
        Effect.map(
          "refused" in call
            ? Effect.succeed<ToolOutcome>({ error: call.refused })
            : callTool(tools, call, place, input, own),
          (outcome) => resultPart(call.id, call.name, outcome)
        )
      // Side by side, a call that waits for a person lets the next begin. One at a time, they keep their order.
      const content = yield* concurrency === 1
        ? Effect.forEach(placed, (each) => answer(each, steps))
        : steps.each(placed, concurrency, (each, _index, own) => answer(each, own))
      since.push({ role: "tool", content })
      kept.push(said(turn.content), { role: "tool", content })
    }
    const message = `"${path}" had no valid answer at its limit of ${maxTurns} turn${maxTurns > 1 ? "s" : ""}.`
    return yield* new TurnLimit({ path, maxTurns, message })
  })

  const unsaid = { opening: undefined, earlier: [], since: [], kept: [] }
  const anyTurn = turnStep({ ...unsaid, retry: undefined, complaint: () => undefined })
  const parts = [{ place: "turn[]", step: anyTurn }, ...tools.map(({ step }) => ({ place: "call[]", step }))]
  return { ...agent.traits, kind: "program", parts, run }
}
