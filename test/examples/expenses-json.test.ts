import { join } from "node:path"
import { describe, expect, it, onTestFinished } from "vitest"
import { makeProject, repository } from "../cli/project.ts"
import { smtpServer } from "../support/smtp.ts"

const definition = join(repository, "examples/expenses-json/expenses.json")

const office = async (file, files = {}) => {
  const { url, mails } = await smtpServer()
  const project = makeProject(files)
  onTestFinished(project.remove)
  const keyflow = (...args) => project.start(args, { SMTP_URL: url }).done
  return { mails, keyflow, run: () => keyflow("run", definition, "--id", "april", "--input", JSON.stringify({ file })) }
}

describe("the expense report in JSON", () => {
  it("is mailed once it is approved, and not again when it is started again", async () => {
    const { mails, keyflow, run } = await office(join(repository, "examples/expenses/march.json"))
    expect([(await run()).status, mails]).toEqual([3, []])
    const answered = await keyflow("answer", definition, "april", "review/true/signOff", '{"approved":true}')
    expect(await run()).toMatchObject({ status: 0, stdout: answered.stdout })
    expect(mails).toMatchObject([
      {
        to: ["accounts@example.com"],
        subject: "Expenses of research: 1348.65",
        text: expect.stringMatching(/^Train to Zürich \(travel\): 189\.90\n[^]*Total: 1348\.65$/),
        messageId: JSON.parse(answered.stdout).messageId
      }
    ])
  })

  it("needs no approval at the threshold, and leaves braces in the claim as they are", async () => {
    const claim = { team: "{{total}}", lines: [{ what: "Desk", category: "office", amount: 1000 }] }
    const { mails, run } = await office("claim.json", { "claim.json": JSON.stringify(claim) })
    expect((await run()).status).toBe(0)
    expect(mails).toMatchObject([{ subject: "Expenses of {{total}}: 1000.00" }])
  })
})
