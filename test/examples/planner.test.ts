import { join } from "node:path"
import { describe, expect, it, onTestFinished } from "vitest"
import { serve } from "../ai/agent-support.ts"
import { makeProject, repository } from "../cli/project.ts"
import { lastMessage, planned } from "../definition/plan-support.ts"
import { smtpServer } from "../support/smtp.ts"

const module = join(repository, "examples/planner/flow.ts")
const request = `@${join(repository, "examples/planner/request.json")}`
const [review, send] = ["report/run[0]/plan:confirm", "report/run[0]/plan/mail:confirm"]

const query = {
  id: "query",
  use: "querySales",
  with: {
    query: `SELECT product, sum(cents) AS cents FROM sales
      WHERE day >= date(:today, 'start of month', '-1 month') AND day < date(:today, 'start of month')
      GROUP BY product ORDER BY 2 DESC`,
    parameters: { today: "{{today}}" }
  }
}
const mail = (more = {}) => ({ id: "mail", use: "mail", with: { subject: "Sales", text: "{{summary}}", ...more } })
const summary = "Kettles led last month, with 294.00."

const office = async (script) => {
  const [model, smtp, project] = [await serve(script), await smtpServer(), makeProject({})]
  onTestFinished(project.remove)
  const env = { ...model.env, SMTP_URL: smtp.url, REPORT_TO: "owner@example.com" }
  return {
    requests: model.requests,
    mails: smtp.mails,
    run: () => project.start(["run", module, "--id", "sales", "--input", request], env).done,
    answer: (path, approved) => project.start(["answer", module, "sales", path, JSON.stringify({ approved })], env).done
  }
}

describe("the sales report planner", () => {
  it("shows the plan, queries last month, shows the email, and sends it once", async () => {
    const { run, answer, requests, mails } = await office([planned(query, "summarize", mail()), summary])
    const shown = await run()
    expect(shown).toMatchObject({ status: 3, stderr: expect.stringContaining(review) })
    expect(shown.stderr).toMatch(/query[^]*summarize[^]*mail[^]*SELECT product/)
    expect(requests.map(lastMessage)).toEqual([expect.stringContaining("analyse last month's sales")])

    const drafted = await answer(review, true)
    expect([drafted, mails]).toMatchObject([{ status: 3, stderr: expect.stringContaining(send) }, []])
    expect(drafted.stderr).toContain(`text: "${summary}"`)
    expect(JSON.parse(lastMessage(requests[1]).split("Rows: ")[1])).toEqual([
      { product: "Kettle", cents: 29_400 },
      { product: "Teapot", cents: 12_500 },
      { product: "Mug", cents: 10_800 }
    ])

    const { status, stdout } = await answer(send, true)
    expect([status, JSON.parse(stdout), requests.length]).toEqual([0, { summary }, 2])
    expect(mails).toMatchObject([{ to: ["owner@example.com"], subject: "Sales", text: summary }])
  })

  it("has a plan with another recipient repaired, and sends nothing after a no", async () => {
    const plans = [mail({ to: "other@example.com" }), mail()].map((step) => planned(query, "summarize", step))
    const { run, answer, requests, mails } = await office([...plans, summary])
    await run()
    expect(lastMessage(requests[1])).toContain('"to"')
    expect((await answer(review, true)).status).toBe(3)
    expect([(await answer(send, false)).status, mails]).toEqual([1, []])
  })
})
