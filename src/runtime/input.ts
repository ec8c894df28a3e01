import * as Effect from "effect/Effect"
import type { Field, FlowGraph, Labels, Values } from "../graph/graph.ts"
import { type Budget, budgetProblem } from "../graph/usage.ts"
import { InvalidInput } from "../journal/errors.ts"
import { describeError, invalid } from "../journal/failure.ts"
import { acceptFields } from "../values/fields.ts"
import { type Cells, Misfit, type Problem, readAll, readFields, type ReadOptions } from "../values/index.ts"

/** The error for values that someone gave. `subject`, such as `The input of "triage"`, begins its message. */
export const invalidInput = (
  fields: ReadonlyArray<Field>,
  subject: string,
  problems: ReadonlyArray<Problem>
): InvalidInput => {
  const takes = `It takes ${fields.map(({ name }) => `"${name}"`).join(", ") || "no keys"}.`
  const sentences = Array.from(
    Map.groupBy(problems, ({ path }) => path[0]),
    ([key, own], index) => {
      const who = index === 0 ? subject : "It also"
      if (own[0]!.kind === "unknown") return `${who} has an unknown key ${JSON.stringify(key)}. ${takes}`
      const reason = new Misfit(own.map((problem) => ({ ...problem, path: problem.path.slice(1) }))).message
      if (key !== undefined) return `${who} has an invalid "${key}". ${reason}.`
      return own[0]!.kind === "invalid" ? `${who} is not an object. ${takes}` : `${who} cannot be read. ${reason}.`
    }
  )
  return new InvalidInput({
    path: "",
    field: String(problems[0]?.path[0] ?? ""),
    problems: problems.map(({ path, message }) => ({ path, message })),
    message: sentences.join(" ")
  })
}

/** Checks values that code gives to a run. `subject` begins the error's message. */
export const acceptInput = (
  fields: ReadonlyArray<Field>,
  input: unknown,
  subject: string,
  maxBytes: number
): Effect.Effect<Cells, InvalidInput> =>
  Effect.suspend(() => {
    const { cells, problems } = acceptFields(fields, input, { maxBytes })
    return problems === undefined ? Effect.succeed(cells) : Effect.fail(invalidInput(fields, subject, problems))
  })

export const checkBudget = (budget: Budget | undefined): Effect.Effect<void, InvalidInput> => {
  const problem = budgetProblem(budget)
  return problem === undefined ? Effect.void : Effect.fail(invalid("budget", problem))
}

/** The flow's own labels for this input. One that is undefined is left out. */
export const labelsOf = (flow: FlowGraph, input: Cells): Effect.Effect<Labels, InvalidInput> =>
  Effect.try({
    try: () =>
      Object.fromEntries(
        Object.entries(flow.labels?.(readAll(input)) ?? {}).filter(([, value]) => value !== undefined)
      ),
    catch: (error) => {
      const message = `The "labels" of "${flow.id}" threw on this input: ${describeError(error).message}`
      return invalid("labels", message)
    }
  })

/** A flow's input from its JSON form, in which a date or a bigint is a string. It is ready to be passed to a run. */
export const decodeInput = (
  graph: FlowGraph,
  json: unknown,
  options?: ReadOptions
): Effect.Effect<Values, InvalidInput> => decodeFields(graph.input, json, `The input of "${graph.id}"`, options)

/** Checked values from their JSON form. `subject` begins the message of an `InvalidInput`. */
export const decodeFields = (
  fields: ReadonlyArray<Field>,
  json: unknown,
  subject: string,
  options?: ReadOptions
): Effect.Effect<Values, InvalidInput> =>
  Effect.suspend(() => {
    const { checked, problems } = readFields(fields, json, options)
    return problems === undefined ? Effect.succeed(checked) : Effect.fail(invalidInput(fields, subject, problems))
  })
