import { addUsage, type Budget, noUsage, unknownUsage, type Usage } from "../graph/usage.ts"
import type { Charge } from "../graph/model-work.ts"
import type { Entry } from "./entries.ts"
import { patternOf } from "./path.ts"

const noCharge: Charge = { tokens: 0, cost: 0 }

export const addCharge = (a: Charge, b: Charge): Charge => ({ tokens: a.tokens + b.tokens, cost: a.cost + b.cost })

type Calling = Extract<Entry, { readonly type: "calling" }>

/** What a run's model calls have used of its budget. It is plain data, so that a snapshot can hold it. */
export interface Spending {
  budget?: Budget | undefined
  usage: Usage
  spent: Charge
  /** What was charged, by the pattern of the step that made the call. */
  byStep: Record<string, Charge>
  /** The calls in flight. */
  calls: Array<Calling>
}

export const noSpending = (): Spending => ({ usage: noUsage, spent: noCharge, byStep: {}, calls: [] })

export const isSpent = ({ budget: { tokens = Infinity, cost = Infinity } = {}, spent }: Spending): boolean =>
  spent.tokens >= tokens || spent.cost >= cost

const charge = (spending: Spending, path: string, usage: Usage, charged: Charge): void => {
  const { byStep } = spending
  const pattern = patternOf(path)
  spending.usage = addUsage(spending.usage, usage)
  spending.spent = addCharge(spending.spent, charged)
  spending.byStep = {
    ...byStep,
    [pattern]: addCharge(Object.hasOwn(byStep, pattern) ? byStep[pattern]! : noCharge, charged)
  }
}

export const spend = (spending: Spending, entry: Entry): void => {
  if (entry.type === "budget") spending.budget = entry.budget
  if (entry.type === "calling") spending.calls.push(entry)
  if (entry.type === "usage") {
    const call = spending.calls.findIndex(({ path, attempt }) => path === entry.path && attempt === entry.attempt)
    if (call !== -1) spending.calls.splice(call, 1)
    charge(spending, entry.path, entry.usage, entry.charged)
  }
  // A call that a crash cut off is charged all that it held.
  if (entry.type === "active")
    for (const { path, held } of spending.calls.splice(0)) charge(spending, path, unknownUsage, held)
}
