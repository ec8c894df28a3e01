// The nodes of expenses.json. Install nodemailer, and set SMTP_URL to your server, such as smtp://127.0.0.1:1025:
//   npx keyflow run examples/expenses-json/expenses.json --id april --input '{"file":"examples/expenses/march.json"}'
//   npx keyflow answer examples/expenses-json/expenses.json april review/true/signOff '{"approved":true}'
import { Schema as S } from "effect"
import { node } from "keyflow"
import { sendEmail } from "keyflow/tools"
import { formatMoney } from "../expenses/money.ts"
import { Claim, Line, readJson } from "../expenses/records.ts"

export const readClaim = node("readClaim", {
  description: "Reads a team's expenses from a JSON file",
  reads: { file: S.String },
  writes: { team: S.String, lines: S.Array(Line) },
  run: ({ file }) => readJson(file, Claim)
})

export const sumUp = node("sumUp", {
  description: "Gives the total, as text and in cents, and a line of text for each expense",
  reads: { lines: S.Array(Line) },
  writes: { total: S.String, totalCents: S.Int, listing: S.String },
  run: ({ lines }) => {
    const cents = lines.reduce((sum, { amount }) => sum + amount, 0n)
    const listing = lines.map(({ what, category, amount }) => `${what} (${category}): ${formatMoney(amount)}`)
    return { total: formatMoney(cents), totalCents: Number(cents), listing: listing.join("\n") }
  }
})

export const mail = sendEmail("mail", {
  smtp: () => process.env["SMTP_URL"],
  from: "Expenses <expenses@example.com>",
  allow: ["@example.com"]
})
