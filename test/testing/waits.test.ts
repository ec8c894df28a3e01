import { Schema as S } from "effect"
import { expect, it } from "vitest"
import { approval, flow } from "../../src/index.ts"
import { runTest } from "../../src/testing/index.ts"

const paying = flow("paying")
  .node(approval("signOff", { writes: { approved: S.Boolean }, require: "approved", record: "signed" }))
  .node("pay", { confirm: true, run() {} })
  .output("signed")
const answering = (signOff, confirm) =>
  runTest(paying, {}, { stubs: { signOff: { approved: signOff }, "pay:confirm": { approved: confirm } } })

it("a stub answers a wait, and a no is a rejection", async () => {
  expect(await answering(true, true)).toEqual({ signed: { by: null, at: expect.any(Date) } })
  await expect(answering(false, true)).rejects.toMatchObject({ _tag: "Rejected", path: "signOff" })
  await expect(answering(true, false)).rejects.toMatchObject({ _tag: "Rejected", path: "pay:confirm" })
})

it("a wait with no stub fails the test", async () => {
  await expect(runTest(paying, {})).rejects.toThrow('"signOff" can pause')
})
