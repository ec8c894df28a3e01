// An expense report that waits for approval above a threshold:
//   npx keyflow run examples/expenses/flow.ts --id march --input '{"file":"examples/expenses/march.json"}'
//   npx keyflow answer examples/expenses/flow.ts march review/true/signOff '{"approved":true}'
//   npx keyflow show march
//   npx keyflow why march total
import { join } from "node:path"
import { Schema as S } from "effect"
import { approval, flow } from "keyflow"
import { formatMoney, Money } from "./money.ts"
import { deliverOnce } from "./outbox.ts"
import { Budgets, Claim, Line, Policy, readJson } from "./records.ts"

const Concerns = S.Array(S.String)

const signOff = approval("signOff", {
  description: "Approve this expense report?",
  reads: { team: S.String, total: Money, budget: Money, concerns: Concerns },
  writes: { approved: S.Boolean, note: S.optional(S.String) },
  require: "approved",
  record: "signed"
})

const concernsAbout = ({ what, category, amount }: typeof Line.Type, { limits }: typeof Policy.Type): Array<string> => {
  const limit = new Map(Object.entries(limits)).get(category)
  if (limit === undefined) return [`${what}: the policy has no category "${category}".`]
  return amount > limit
    ? [`${what}: ${formatMoney(amount)} is over the ${category} limit of ${formatMoney(limit)}.`]
    : []
}

export const expenses = flow("expenses", { input: { file: S.String, outbox: S.optional(S.String) } })
  .node("read", {
    reads: ["file"],
    writes: { team: S.String, lines: S.Array(Line) },
    run: ({ file }) => readJson(file, Claim)
  })
  .parallel("lookUp", {
    arms: {
      rules: (arm) =>
        arm.node("getPolicy", {
          writes: { policy: Policy },
          run: async () => ({ policy: await readJson(join(import.meta.dirname, "policy.json"), Policy) })
        }),
      funds: (arm) =>
        arm.node("getBudget", {
          reads: ["team"],
          writes: { budget: Money },
          run: async ({ team }) => {
            const budgets = new Map(Object.entries(await readJson(join(import.meta.dirname, "budgets.json"), Budgets)))
            const budget = budgets.get(team)
            if (budget !== undefined) return { budget }
            throw new Error(`The team "${team}" has no budget. These have one: ${[...budgets.keys()].join(", ")}.`)
          }
        })
    }
  })
  .node("sumUp", {
    reads: ["lines", "policy", "budget"],
    writes: { total: Money, concerns: Concerns, needsApproval: S.Boolean },
    run: ({ lines, policy, budget }) => {
      const total = lines.reduce((sum, { amount }) => sum + amount, 0n)
      const concerns = lines.flatMap((line) => concernsAbout(line, policy))
      if (total > budget) concerns.push(`The total is ${formatMoney(total - budget)} over the budget.`)
      return { total, concerns, needsApproval: total > policy.approvalAbove || concerns.length > 0 }
    }
  })
  .branch("review", { on: "needsApproval", arms: { true: (arm) => arm.node(signOff), false: (arm) => arm } })
  .node("deliver", {
    reads: ["team", "lines", "total", "concerns", "signed?", "note?", "outbox?"],
    writes: { deliveredTo: S.String },
    retry: { times: 2 },
    run: async ({ outbox = ".keyflow/outbox", ...report }, step) => {
      const text = JSON.stringify(report, (_, value) => (typeof value === "bigint" ? formatMoney(value) : value), 2)
      return { deliveredTo: await deliverOnce(outbox, step.idempotencyKey, `${text}\n`) }
    }
  })
  .output("total", "deliveredTo")
