import { expect, test } from "vitest"
import { startCollector } from "./collector.ts"
import { oneRun, runProgram } from "./program.ts"

const parse = (output: string) =>
  output
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))

test("KEYFLOW_LOG=json gives every event and Effect log a line with its run id, path and trace id", async () => {
  const collector = await startCollector()
  const { stdout, stderr } = await runProgram(oneRun, { ...collector.env, KEYFLOW_LOG: "json" })

  const lines = parse(stderr)
  const { traceId, attributes } = collector.spans().find(({ name }) => name === "shop")
  for (const line of lines)
    expect(line).toMatchObject({ runId: attributes["keyflow.run.id"], path: expect.any(String), traceId })
  expect([lines.at(0).event, lines.at(-1).event]).toEqual(["run.started", "run.completed"])
  expect(lines.filter(({ level }) => level !== "info")).toMatchObject([
    { event: "attempt.failed", level: "warn", path: "finish/pay/charge", error: { _tag: "NodeFailed" } }
  ])
  expect(lines.filter(({ event }) => event === "log")).toMatchObject([
    { path: "finish/mail/greet", message: ["greeting sent", { key: "<redacted>" }] }
  ])
  expect(stderr).not.toMatch(/private-|hunter2/)
  expect(stdout).toBe("")
})

test("the option logs with no tracing, and with values where they are asked for", async () => {
  const { stderr } = await runProgram(
    `await runPromise(shop, order, { services: telemetry({ log: "json", captureValues: true }) })`
  )

  const lines = parse(stderr)
  expect(lines.filter((line) => "traceId" in line)).toEqual([])
  expect(lines.find(({ event }) => event === "log")).toMatchObject({ runId: lines[0].runId, path: "finish/mail/greet" })
  expect(lines.find(({ event }) => event === "chunk").chunk).toBe("private-customer")
  expect(lines.find(({ event }) => event === "attempt.failed").error.message).toContain(
    "card of private-customer declined"
  )
  expect(lines).toContainEqual(expect.objectContaining({ values: { receipt: "paid by private-customer" } }))
})
