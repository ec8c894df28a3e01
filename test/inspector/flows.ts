// The module that the inspector's tests serve.
import { existsSync } from "node:fs"
import { setTimeout as sleep } from "node:timers/promises"
import * as S from "effect/Schema"
import { approval, flow, node, sleep as sleepNode } from "keyflow"
import { agent } from "keyflow/ai"

export const refund = flow("refund", { input: { customer: S.String, amount: S.Number } })
  .node("assess", {
    reads: ["amount"],
    writes: { large: S.Boolean },
    retry: { times: 1 },
    run: ({ amount }, step) => {
      if (step.attempt === 1) throw new Error("The ledger is <b>busy</b>")
      return { large: amount > 100 }
    }
  })
  .branch("review", {
    on: "large",
    arms: {
      true: (arm) =>
        arm.node(
          approval("signOff", {
            description: "Refund this customer?",
            reads: { customer: S.String },
            writes: { approved: S.Boolean, note: S.optional(S.String) },
            require: "approved"
          })
        ),
      false: (arm) => arm.node("wave", { run: () => ({}) })
    }
  })
  .node("pay", {
    reads: ["customer", "large"],
    writes: { receipt: S.String },
    run: ({ customer }) => ({ receipt: `Paid ${customer}` })
  })
  .output("receipt")

/** It streams its text until the file `gate` exists. */
export const speak = flow("speak", { input: { text: S.String, gate: S.String } })
  .node("say", {
    reads: ["text", "gate"],
    run: async ({ text, gate }, step) => {
      while (!existsSync(gate)) {
        step.emit(text)
        await sleep(50, undefined, { signal: step.signal })
      }
      return {}
    }
  })
  .output("text")

export const fragile = flow("fragile", { input: { gate: S.String } })
  .node("check", {
    reads: ["gate"],
    run: ({ gate }) => {
      if (!existsSync(gate)) throw new Error("The gate is shut")
      return {}
    }
  })
  .output("gate")

export const squares = flow("squares", { input: { size: S.Number } })
  .node("list", {
    reads: ["size"],
    writes: { numbers: S.Array(S.Number) },
    run: ({ size }) => ({ numbers: Array.from({ length: size }, (_, index) => index) })
  })
  .map("each", {
    over: "numbers",
    as: "number",
    body: (each) =>
      each.node("square", {
        reads: ["number"],
        writes: { square: S.Number },
        run: ({ number }) => ({ square: number ** 2 })
      }),
    collect: { squares: "square" }
  })
  .output("squares")

/** Too long for one screen. It ends in a sleep that outlasts every date. */
export const long = Array.from({ length: 60 })
  .reduce((steps, _, index) => steps.node(`step${index}`, { run: () => ({}) }), flow("long"))
  .node(sleepNode("rest", { duration: 9e15 }))
  .output()

const credit = node("credit", {
  description: "Credits an account",
  reads: { cents: S.Int },
  writes: { receipt: S.String },
  confirm: true,
  onFailure: "escalate",
  run: () => Promise.reject(new Error("The bank is closed"))
})

export const support = flow("support", { input: { ticket: S.String } })
  .node(
    agent("settle", {
      reads: { ticket: S.String },
      writes: { reply: S.String },
      prompt: ({ ticket }) => ticket,
      tools: [credit],
      maxTurns: 3
    })
  )
  .output("reply")

export const access = {
  tokens: [{ name: "guest", token: "guest-token", roles: ["viewer"] }],
  roles: { viewer: { view: "*" } }
}
