import { expect, test } from "vitest"
import { serve, startCollector } from "./collector.ts"
import { oneRun, runProgram } from "./program.ts"

const runsIn = (collector) => collector.spans().filter(({ name }) => name === "shop")

const reportSdkLoads = `
  import { registerHooks } from "node:module"
  registerHooks({ load: (url, context, next) => (url.includes("sdk-node") && console.error(url), next(url, context)) })
`

test("no SDK is loaded without an endpoint, or when it is disabled", async () => {
  const collector = await startCollector()
  for (const env of [{ OTEL_SERVICE_NAME: "till" }, { ...collector.env, OTEL_SDK_DISABLED: "true" }]) {
    expect((await runProgram(reportSdkLoads + oneRun, env)).stderr).toBe("")
  }
  expect(collector.requests).toEqual([])
})

test("runs at once, and runs after a flush, share one SDK and have a trace each", async () => {
  const collector = await startCollector()
  const { stderr } = await runProgram(
    `await Promise.all(Array.from({ length: 12 }, () => runPromise(shop, order, { services: telemetry() })))
    await flushTelemetry()
    ${oneRun}`,
    collector.env
  )

  const runs = runsIn(collector)
  expect(new Set(runs.map(({ traceId }) => traceId)).size).toBe(13)
  expect(new Set(runs.map(({ resource }) => resource["service.instance.id"])).size).toBe(1)
  expect(stderr).toBe("")
})

test("flushTelemetry before process.exit waits for a batch that is already on its way", async () => {
  const collector = await startCollector()
  await runProgram(`${oneRun}; await flushTelemetry(); process.exit()`, {
    ...collector.env,
    OTEL_BSP_MAX_EXPORT_BATCH_SIZE: "1"
  })

  expect(collector.spans()).toHaveLength(9)
})

const outages = {
  "refuses connections": async () => {
    const server = await serve(() => {})
    server.close()
    return server
  },
  "never answers": () => serve(() => {})
}

test.for(Object.keys(outages))("a collector that %s costs one warning, and fails no run", async (outage) => {
  const { url } = await outages[outage]()
  // The watchdog does not keep the process alive. It allows for a busy machine; the SDK's own wait is 10 s.
  const { stdout, stderr } = await runProgram(
    `order.items = Array(1200).fill("tea")
    console.log((${oneRun}).receipt)
    setTimeout(() => process.exit(9), 5000).unref()`,
    { OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_METRICS_EXPORTER: "otlp" }
  )

  expect(stdout).toContain("paid by")
  expect(stderr).toMatch(/^keyflow: spans may be lost, since an export failed: .+\n$/)
})

test("flushTelemetry gives up on a collector that the exporter would wait a minute for", async () => {
  const { url } = await serve(() => {})
  const { stdout } = await runProgram(`${oneRun}; await flushTelemetry(); console.log("flushed"); process.exit()`, {
    OTEL_EXPORTER_OTLP_ENDPOINT: url,
    OTEL_EXPORTER_OTLP_TIMEOUT: "60000"
  })

  expect(stdout).toContain("flushed")
})

test("a setting that the SDK cannot start with is named, and fails no run", async () => {
  const { env } = await startCollector()
  const { stderr } = await runProgram(oneRun, { ...env, OTEL_EXPORTER_OTLP_PROTOCOL: "pigeon" })

  expect(stderr).toBe(
    'keyflow: telemetry is off: the OTLP protocol is "pigeon", but must be http/protobuf, http/json or grpc\n'
  )
})
