import { once } from "node:events"
import { createServer, type RequestListener } from "node:http"
import { text } from "node:stream/consumers"
import { onTestFinished } from "vitest"

/** Serves on a free loopback port until the test ends. */
export async function serve(listener: RequestListener) {
  const server = createServer(listener).listen(0, "127.0.0.1")
  await once(server, "listening")
  const close = () => {
    server.close()
    server.closeAllConnections()
  }
  onTestFinished(close)
  return { url: `http://127.0.0.1:${server.address().port}`, close }
}

const plain = (attributes = []) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]))

/** The spans of an OTLP/JSON request, each with its attributes and resource as plain objects. */
export const spansIn = (body: string) =>
  JSON.parse(body).resourceSpans.flatMap(({ resource, scopeSpans }) =>
    scopeSpans
      .flatMap((scope) => scope.spans)
      .map((span) => ({ ...span, attributes: plain(span.attributes), resource: plain(resource.attributes) }))
  )

/** Variables for OTLP/JSON to a receiver, with time enough for a busy machine. */
export const exportTo = (url: string) => ({
  OTEL_EXPORTER_OTLP_ENDPOINT: url,
  OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
  OTEL_EXPORTER_OTLP_TIMEOUT: "30000"
})

/** An OTLP/HTTP receiver that keeps what it is sent. */
export async function startCollector() {
  const requests: Array<{ path: string; type: string; body: string }> = []
  const { url } = await serve(async (request, response) => {
    requests.push({ path: request.url, type: request.headers["content-type"], body: await text(request) })
    response.end()
  })
  const bodies = (path: string) => requests.filter((request) => request.path === path).map(({ body }) => body)
  return {
    url,
    requests,
    env: exportTo(url),
    spans: () => bodies("/v1/traces").flatMap(spansIn),
    /** The data points of the latest export of a metric. */
    points: (name: string) => {
      const { resourceMetrics } = JSON.parse(bodies("/v1/metrics").at(-1))
      const metric = resourceMetrics[0].scopeMetrics[0].metrics.find((candidate) => candidate.name === name)
      return (metric.sum ?? metric.histogram).dataPoints.map((point) => ({ ...point, labels: plain(point.attributes) }))
    }
  }
}
