// A model turns a request into a plan: a query, a summary and an email, which waits for a person's yes.
// Set OPENAI_BASE_URL, OPENAI_API_KEY, KEYFLOW_MODEL, SMTP_URL (such as smtp://localhost:1025) and REPORT_TO, then:
//   npx keyflow run examples/planner/flow.ts --id sales --input @examples/planner/request.json
// The run pauses to show the plan, and again to show the email. Each time it prints the command that answers, such as:
//   npx keyflow answer examples/planner/flow.ts sales 'report/run[0]/plan:confirm' '{"approved":true}'
//   npx keyflow answer examples/planner/flow.ts sales 'report/run[0]/plan/mail:confirm' '{"approved":true}'
import { Schema as S } from "effect"
import { flow } from "keyflow"
import { llm } from "keyflow/ai"
import { plan } from "keyflow/definition"
import { sendEmail, sqlQuery } from "keyflow/tools"
import { database, seed } from "./sales.ts"

const querySales = sqlQuery("querySales", {
  database,
  description:
    "Runs a read-only SQLite query on sales(day TEXT as YYYY-MM-DD, product TEXT, units INTEGER, cents INTEGER)."
})

const summarize = llm("summarize", {
  description: "Writes a short report that answers a request from a query's rows.",
  reads: { request: S.String, rows: S.Array(S.Record(S.String, S.Unknown)) },
  writes: { summary: S.NonEmptyString },
  text: true,
  system: "You write short sales reports in plain text. Use no figure that is not in the rows.",
  prompt: ({ request, rows }) => `Request: ${request}\n\nRows: ${JSON.stringify(rows)}`
})

const mail = sendEmail("mail", {
  description: "Sends a plain-text email to the person who made the request.",
  smtp: () => process.env["SMTP_URL"],
  from: "reports@example.com",
  // Whatever the request says, no plan can choose the recipient.
  to: () => process.env["REPORT_TO"]
})

const report = plan("report", {
  reads: { request: S.String, today: S.String },
  writes: { summary: S.String },
  goal: ({ request }) => request,
  tools: [querySales, summarize, mail],
  maxSteps: 6,
  confirm: true
})

export const analyst = flow("analyst", { input: { request: S.String } })
  .node(seed)
  .node(report)
  .output("summary")
