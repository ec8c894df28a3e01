import { spawn } from "node:child_process"
import { once } from "node:events"
import { text } from "node:stream/consumers"
import { expect, onTestFinished } from "vitest"
import { exportTo, serve, spansIn } from "./collector.ts"

const microseconds = (nanoseconds: string) => Number(BigInt(nanoseconds) / 1000n)

const toZipkin = (span) => ({
  traceId: span.traceId,
  id: span.spanId,
  parentId: span.parentSpanId,
  name: span.name,
  timestamp: microseconds(span.startTimeUnixNano),
  duration: microseconds(span.endTimeUnixNano) - microseconds(span.startTimeUnixNano),
  localEndpoint: { serviceName: span.resource["service.name"] },
  tags: {
    ...Object.fromEntries(
      Object.entries(span.attributes).map(([key, value]) => [
        key,
        typeof value === "string" ? value : JSON.stringify(value)
      ])
    ),
    ...(span.status.code === 2 ? { error: "true" } : {})
  }
})

async function freeAddresses(count: number) {
  const servers = await Promise.all(Array.from({ length: count }, () => serve(() => {})))
  for (const server of servers) server.close()
  return servers.map(({ url }) => new URL(url).host)
}

/**
 * Starts Jaeger, on loopback alone, until the test ends. conda-forge's build is older than OTLP, so a bridge
 * passes the OTLP/JSON that it receives to Jaeger's Zipkin port.
 */
export async function startJaeger(program: string) {
  const [zipkin, query, queryGrpc, collectorGrpc] = await freeAddresses(4)
  const any = "127.0.0.1:0"
  const listeners = {
    "collector.zipkin.host-port": zipkin,
    "collector.grpc-server.host-port": collectorGrpc,
    "collector.http-server.host-port": any,
    "reporter.grpc.host-port": collectorGrpc,
    "query.http-server.host-port": query,
    "query.grpc-server.host-port": queryGrpc,
    "admin.http.host-port": any,
    "http-server.host-port": any,
    "processor.jaeger-binary.server-host-port": any,
    "processor.jaeger-compact.server-host-port": any,
    "processor.zipkin-compact.server-host-port": any
  }
  const flags = Object.entries(listeners).map(([flag, address]) => `--${flag}=${address}`)
  // JAEGER_DISABLED stops Jaeger from tracing itself to a default port.
  const jaeger = spawn(program, flags, { stdio: "ignore", env: { JAEGER_DISABLED: "true" } })
  const exited = once(jaeger, "exit")
  onTestFinished(async () => {
    jaeger.kill("SIGKILL")
    await exited
  })
  for (const address of [zipkin, query]) {
    await expect.poll(() => fetch(`http://${address}`), { timeout: 20_000 }).toBeDefined()
  }

  const bridge = await serve(async (request, response) => {
    const { status } = await fetch(`http://${zipkin}/api/v2/spans`, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify(spansIn(await text(request)).map(toZipkin))
    })
    response.writeHead(status).end()
  })
  return {
    url: `http://${query}`,
    env: exportTo(bridge.url)
  }
}
