import { expect, test } from "vitest"
import { requireProgram } from "../support/programs.ts"
import { startCollector } from "./collector.ts"
import { startJaeger } from "./jaeger.ts"
import { oneRun, runProgram } from "./program.ts"

/** Each span as the names from its root down to it. */
function lineages(spans) {
  const lineage = (span) => {
    const parent = spans.find(({ spanId }) => spanId === span.parentSpanId)
    return parent ? `${lineage(parent)} > ${span.name}` : span.name
  }
  return spans.map(lineage).toSorted()
}

const shopTree = [
  "shop",
  "shop > finish",
  "shop > finish > charge",
  "shop > finish > charge > attempt 2",
  "shop > finish > charge > attempt 2 > POST /charges",
  "shop > finish > greet",
  "shop > prices",
  "shop > prices > lookUp",
  "shop > prices > lookUp"
]

test("a real Jaeger gives back the spans, nested as the flow is", async (context) => {
  const jaeger = await startJaeger(await requireProgram(context, "jaeger-all-in-one"))
  await runProgram(oneRun, { ...jaeger.env, OTEL_SERVICE_NAME: "till" })

  const readBack = async () => {
    const { data } = await (await fetch(`${jaeger.url}/api/traces?service=till`)).json()
    return data.map(({ spans }) =>
      lineages(
        spans.map((span) => ({
          name: span.operationName,
          spanId: span.spanID,
          parentSpanId: span.references[0]?.spanID
        }))
      )
    )
  }
  await expect.poll(readBack, { timeout: 20_000 }).toEqual([shopTree])
})

test("spans hold the run id, path and key names, but no value, log message or command line", async () => {
  const collector = await startCollector()
  await runProgram(oneRun, collector.env, ["private-argument"])

  const spans = collector.spans()
  expect(lineages(spans)).toEqual(shopTree)
  const charge = spans.find(({ name }) => name === "charge")
  expect(charge.resource["service.name"]).toBe("keyflow")
  expect(charge.attributes).toMatchObject({
    "keyflow.run.id": spans.find(({ name }) => name === "shop").attributes["keyflow.run.id"],
    "keyflow.path": "finish/pay/charge",
    "keyflow.reads.customer": expect.any(String)
  })
  expect(JSON.stringify(collector.requests)).not.toMatch(/private-|greeting sent|process\.command/)
  expect(collector.requests.map(({ path }) => path)).toEqual(["/v1/traces"])
})

test("captureValues shows values and error messages, but never a Redacted one", async () => {
  const collector = await startCollector()
  await runProgram(`await runPromise(shop, order, { services: telemetry({ captureValues: true }) })`, collector.env)

  const sent = JSON.stringify(collector.requests)
  expect(sent).toContain("paid by private-customer")
  expect(sent).toContain("card of private-customer declined")
  expect(sent).toContain("greeting sent")
  expect(sent).not.toContain("hunter2")
})

test("the standard variables choose the endpoint and service name, and protobuf is the default", async () => {
  const collector = await startCollector()
  const { stdout } = await runProgram(
    `${oneRun}; console.log(Object.keys(process.env).filter((name) => /^OTEL/.test(name)).length)`,
    {
      OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${collector.url}/mine`,
      OTEL_RESOURCE_ATTRIBUTES: "service.name=corner-shop"
    }
  )

  expect(collector.requests).toEqual([
    { path: "/mine", type: "application/x-protobuf", body: expect.stringContaining("corner-shop") }
  ])
  // keyflow's own defaults are not left behind for child processes.
  expect(stdout).toMatch(/\n2\n$/)
})

test("every span of a map that outgrows the SDK's queue arrives", async () => {
  const collector = await startCollector()
  await runProgram(`order.items = Array(5000).fill("tea"); ${oneRun}`, collector.env)

  expect(collector.spans().filter(({ name }) => name === "lookUp")).toHaveLength(5000)
})

test("an application's own SDK and active span are joined, and no second SDK starts", async () => {
  const [theirs, unused] = [await startCollector(), await startCollector()]
  await runProgram(
    `import { trace } from "@opentelemetry/api"
    import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http"
    import { NodeSDK } from "@opentelemetry/sdk-node"
    const traceExporter = new OTLPTraceExporter({ url: "${theirs.url}/v1/traces" })
    const sdk = new NodeSDK({ serviceName: "app", traceExporter, metricReaders: [], logRecordProcessors: [] })
    sdk.start()
    await trace.getTracer("app").startActiveSpan("request", async (span) => {
      ${oneRun}
      span.end()
    })
    await sdk.shutdown()`,
    unused.env
  )

  expect(lineages(theirs.spans())).toEqual(["request", ...shopTree.map((line) => `request > ${line}`)])
  expect(unused.requests).toEqual([])
})

test("in an Effect program, the run is a child of the span around it", async () => {
  const collector = await startCollector()
  await runProgram(
    `import { Effect } from "effect"
    await run(shop, order).pipe(Effect.withSpan("job"), Effect.provide(telemetry()), Effect.runPromise)`,
    collector.env
  )

  expect(lineages(collector.spans())).toEqual(["job", ...shopTree.map((line) => `job > ${line}`)])
})
