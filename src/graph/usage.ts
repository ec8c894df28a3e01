/** What model calls have used. A count is the sum over the calls that reported it, and null if none of them did. */
export interface Usage {
  readonly calls: number
  /** Calls whose usage is not known: the server left it out, or the call broke off. The counts lack these. */
  readonly unknownCalls: number
  /** Cached tokens included. */
  readonly inputTokens: number | null
  /** Reasoning tokens included. */
  readonly outputTokens: number | null
  readonly cachedInputTokens: number | null
  readonly reasoningTokens: number | null
  /** In the currency of the prices that were given; null without prices. */
  readonly cost: number | null
}

/** The most that a run may use. Tokens are input and output together. */
export interface Budget {
  readonly tokens?: number | undefined
  readonly cost?: number | undefined
}

/** What is wrong with a budget. A misspelt or mistyped one would otherwise be no budget at all. */
export const budgetProblem = (budget: unknown): string | undefined => {
  const fits = ([name, amount]: [string, unknown]): boolean =>
    (name === "tokens" || name === "cost") && (amount === undefined || isAmount(amount))
  if (budget === undefined || (typeof budget === "object" && budget !== null && Object.entries(budget).every(fits)))
    return undefined
  return "A budget is { tokens?, cost? }, each a number of at least 0."
}

const isAmount = (amount: unknown): amount is number => typeof amount === "number" && amount >= 0 && amount < Infinity

/** For a million tokens, in any one currency. */
export interface Prices {
  readonly input: number
  readonly output: number
  /** For input that is read from the provider's cache. The price of `input` by default. */
  readonly cachedInput?: number | undefined
  /** For input that is written to that cache. 1.25 times the price of `input` by default. */
  readonly cacheWrite?: number | undefined
}

export const noUsage: Usage = {
  calls: 0,
  unknownCalls: 0,
  inputTokens: 0,
  outputTokens: 0,
  cachedInputTokens: 0,
  reasoningTokens: 0,
  cost: 0
}

export const unknownUsage: Usage = {
  calls: 1,
  unknownCalls: 1,
  inputTokens: null,
  outputTokens: null,
  cachedInputTokens: null,
  reasoningTokens: null,
  cost: null
}

const plus = (a: number | null, b: number | null): number | null => (a === null ? b : a + (b ?? 0))

export const addUsage = (a: Usage, b: Usage): Usage => {
  if (a.calls === 0 || b.calls === 0) return a.calls === 0 ? b : a
  return {
    calls: a.calls + b.calls,
    unknownCalls: a.unknownCalls + b.unknownCalls,
    inputTokens: plus(a.inputTokens, b.inputTokens),
    outputTokens: plus(a.outputTokens, b.outputTokens),
    cachedInputTokens: plus(a.cachedInputTokens, b.cachedInputTokens),
    reasoningTokens: plus(a.reasoningTokens, b.reasoningTokens),
    cost: plus(a.cost, b.cost)
  }
}

/** What one call used, as the AI SDK reports it. `cost` is in the unit of the budget. */
export interface Spent {
  readonly inputTokens?: number | undefined
  readonly outputTokens?: number | undefined
  readonly cachedInputTokens?: number | undefined
  readonly reasoningTokens?: number | undefined
  readonly inputTokenDetails?: { readonly cacheReadTokens?: number | undefined } | undefined
  readonly outputTokenDetails?: { readonly reasoningTokens?: number | undefined } | undefined
  /** Those of an embedding, which count as input. */
  readonly tokens?: number | undefined
  readonly cost?: number | undefined
}

/** The usage of one call that a node made by hand, and what it takes of a budget. Throws for a count that is no amount. */
export const countSpent = (spent: Spent): { usage: Usage; charged: { tokens: number; cost: number } } => {
  const others: Spent = {
    // The SDK gives NaN for an embedding whose server reported nothing.
    inputTokens: spent.tokens || undefined,
    outputTokens: spent.tokens ? 0 : undefined,
    cachedInputTokens: spent.inputTokenDetails?.cacheReadTokens,
    reasoningTokens: spent.outputTokenDetails?.reasoningTokens
  }
  const [inputTokens, outputTokens, cachedInputTokens, reasoningTokens, cost] = (
    ["inputTokens", "outputTokens", "cachedInputTokens", "reasoningTokens", "cost"] as const
  ).map((name): number | null => {
    const amount: unknown = spent[name] ?? others[name] ?? null
    if (amount === null || isAmount(amount)) return amount
    throw new TypeError(`step.usage needs a number of at least 0 for "${name}".`)
  }) as [number | null, number | null, number | null, number | null, number | null]
  const unknownCalls = inputTokens === null && outputTokens === null && cost === null ? 1 : 0
  return {
    usage: { calls: 1, unknownCalls, inputTokens, outputTokens, cachedInputTokens, reasoningTokens, cost },
    charged: { tokens: (inputTokens ?? 0) + (outputTokens ?? 0), cost: cost ?? 0 }
  }
}
