import { expect, test } from "vitest"
import { startCollector } from "./collector.ts"
import { oneRun, runProgram } from "./program.ts"

test("a metrics endpoint gets runs, durations and retries, labelled without indices", async () => {
  const collector = await startCollector()
  await runProgram(
    `import { Effect } from "effect"
    ${oneRun}
    await run(shop, order).pipe(Effect.provide(telemetry()), Effect.provide(telemetry()), Effect.runPromise)`,
    { OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: `${collector.url}/v1/metrics`, OTEL_EXPORTER_OTLP_PROTOCOL: "http/json" }
  )

  expect(collector.points("keyflow.runs")).toMatchObject([
    { asDouble: 2, labels: { "keyflow.flow": "shop", "keyflow.status": "completed" } }
  ])
  expect(collector.points("keyflow.run.duration")).toMatchObject([{ count: 2 }])
  expect(collector.points("keyflow.node.retries")).toMatchObject([
    { asDouble: 2, labels: { "keyflow.node": "finish/pay/charge" } }
  ])
  const counts = collector.points("keyflow.node.duration").map(({ labels, count }) => [labels["keyflow.node"], count])
  expect(Object.fromEntries(counts)).toEqual({
    prices: 2,
    "prices/lookUp": 4,
    finish: 2,
    "finish/pay/charge": 2,
    "finish/mail/greet": 2
  })
  expect(collector.spans()).toEqual([])
})
