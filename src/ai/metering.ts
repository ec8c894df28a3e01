// What a model call may use of a run's budget, what it has used, and how often an invalid reply is sent back.
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type { Charge, Claim, ModelCall, ModelStep, Room } from "../graph/model-work.ts"
import { type Prices, unknownUsage, type Usage } from "../graph/usage.ts"
import { BudgetExceeded } from "../journal/errors.ts"
import { traitOf } from "../journal/failure.ts"

/** A call that is about to be made. */
export interface Estimate {
  /** It reads all that is sent, so it is asked for only under a budget. */
  readonly inputTokens: () => number
  /** With the tokens for thinking, where those come on top. 0 for a call that has no output. */
  readonly maxOutputTokens: number | undefined
  /** The least cap that is worth a call, if that is not the usual. */
  readonly leastOutput?: number | undefined
  readonly prices: Prices | undefined
}

export type Tokens = Pick<Usage, "inputTokens" | "outputTokens" | "cachedInputTokens" | "reasoningTokens"> & {
  /** Part of the input. */
  readonly cacheWriteTokens?: number | undefined
}

/** Leave to make one call. If the attempt ends before `settle`, the call's usage is unknown. */
export interface Ticket {
  /** The cap that the run's budget needs, if it has a budget. */
  readonly maxOutputTokens: number | undefined
  /** Set when the budget has lowered that cap: the error to fail with if the reply is cut off. */
  readonly overBudget: BudgetExceeded | undefined
  /** `refused` is for a request that the server turned away, or that never reached it, and so used nothing. */
  settle(tokens: Tokens | "refused"): void
}

/** A budget can hold only if each call has a cap on its output. */
export const defaultOutputCap = 4096

/** With less room than this, a call would pay for its input and say nothing. */
export const leastReply = 16

const costOf = (prices: Prices, input: number, output: number, read = 0, written = 0): number => {
  const { cachedInput = prices.input, cacheWrite = 1.25 * prices.input } = prices
  return (
    ((input - read - written) * prices.input + read * cachedInput + written * cacheWrite + output * prices.output) / 1e6
  )
}

/** Any of the input may turn out to be written to the provider's cache. */
const mostCostOf = (prices: Prices, input: number, output: number): number =>
  Math.max(costOf(prices, input, output), costOf(prices, input, output, 0, input))

type Hold = Claim & Omit<Ticket, "settle">

const holdFor = (
  path: string,
  { inputTokens: estimateInput, maxOutputTokens, leastOutput = leastReply, prices }: Estimate,
  { budget, spent, taken }: Room
): Hold => {
  const { tokens = Infinity, cost = Infinity } = budget
  const isFree = tokens === Infinity && cost === Infinity
  const inputTokens = isFree ? 0 : estimateInput()
  const holding = (cap: number | undefined, overBudget?: BudgetExceeded): Hold => {
    const output = cap ?? defaultOutputCap
    const held = { tokens: inputTokens + output, cost: prices ? mostCostOf(prices, inputTokens, output) : 0 }
    return { maxOutputTokens: cap, overBudget, held, short: overBudget !== undefined }
  }
  const refused = (message: string, details?: Pick<BudgetExceeded, "lacksPrices">): Hold => ({
    maxOutputTokens,
    overBudget: new BudgetExceeded({ path, message, ...details }),
    short: true
  })
  if (isFree) return { ...holding(maxOutputTokens), maxOutputTokens: undefined }
  if (cost < Infinity && prices === undefined)
    return refused(`"${path}" cannot keep to a budget in money: its model has no prices.`, { lacksPrices: true })
  const byTokens = tokens - taken.tokens - inputTokens
  const moneyLeft = cost - taken.cost - (prices ? mostCostOf(prices, inputTokens, 0) : 0)
  const byCost = moneyLeft < 0 ? -1 : prices?.output ? (moneyLeft * 1e6) / prices.output : Infinity
  const [room, wanted] = [Math.floor(Math.min(byTokens, byCost)), maxOutputTokens ?? defaultOutputCap]
  if (room >= wanted) return holding(wanted)
  const state =
    byTokens <= byCost
      ? `${spent.tokens} of its ${tokens} tokens`
      : `${Number(spent.cost.toPrecision(4))} of its budget of ${cost}`
  const none = refused(`The budget has no room for "${path}". The run has used ${state}.`)
  return room >= leastOutput ? holding(room, none.overBudget) : none
}

/** What a call used, and what the budget is charged: all that was held, if the usage is not known. */
const count = (held: Charge, prices: Prices | undefined, tokens: Tokens | "refused"): readonly [Usage, Charge] => {
  if (tokens === "refused")
    return [
      { ...unknownUsage, unknownCalls: 0 },
      { tokens: 0, cost: 0 }
    ]
  const { inputTokens, outputTokens, cachedInputTokens, reasoningTokens } = tokens
  const counts = { inputTokens, outputTokens, cachedInputTokens, reasoningTokens }
  if (inputTokens === null || outputTokens === null) return [{ ...unknownUsage, ...counts }, held]
  const cost = prices
    ? costOf(prices, inputTokens, outputTokens, cachedInputTokens ?? 0, tokens.cacheWriteTokens)
    : null
  return [
    { calls: 1, unknownCalls: 0, ...counts, cost },
    { tokens: inputTokens + outputTokens, cost: cost ?? 0 }
  ]
}

/** Waits for room for a call's worst case in the run's budget. */
export const reserve = (step: ModelStep, estimate: Estimate): Effect.Effect<Ticket, BudgetExceeded> =>
  Effect.flatMap(
    step.reserve((room) => holdFor(step.path, estimate, room)),
    ({ held, maxOutputTokens, overBudget, settle }) =>
      held === undefined
        ? Effect.fail(overBudget!)
        : Effect.succeed({
            maxOutputTokens,
            overBudget,
            settle: (tokens) => settle(...count(held, estimate.prices, tokens))
          })
  )

/**
 * An error with `repairable: true` gets another attempt at once, up to `repairs` times, which spends no retry. Once the
 * node has retried in vain, nothing around it retries again.
 */
export const withRepairs =
  (repairs: number): NonNullable<ModelCall["pace"]> =>
  (pace) =>
  (failures) => {
    const repaired = new Set(
      failures.filter(({ failure }) => traitOf(failure.error, "repairable") === true).slice(0, repairs)
    )
    const last = failures.at(-1)
    if (last === undefined || repaired.has(last)) return Effect.succeed(0)
    return Effect.map(pace(failures.filter((failed) => !repaired.has(failed))), (pause) => {
      if (pause === undefined && failures.length > 1 && Predicate.isObject(last.failure.error))
        Reflect.set(last.failure.error, "permanent", true)
      return pause
    })
  }
