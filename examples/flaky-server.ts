// Retries ride out a hiccup, a fallback covers an outage, and a breaker spares the server until it is back.
import { once } from "node:events"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { setTimeout as sleep } from "node:timers/promises"
import { Schema as S } from "effect"
import { flow, node, runPromise } from "keyflow"
import { progress } from "keyflow/progress"

const fetchRate = node("fetchRate", {
  reads: { url: S.String },
  writes: { rate: S.Number, source: S.Literals(["server", "last known rate"]) },
  timeout: "2 seconds",
  retry: { times: 2, delay: "100 millis" },
  breaker: { name: "rates", failures: 3, resetAfter: "1 second" },
  fallback: () => ({ rate: 1.05, source: "last known rate" as const }),
  run: async ({ url }, step) => {
    const response = await fetch(url, { signal: step.signal })
    if (!response.ok) throw new Error(`The server answered ${response.status}`)
    return { rate: Number(await response.text()), source: "server" as const }
  }
})

const convert = flow("convert", { input: { url: S.String, euros: S.Number } })
  .node(fetchRate)
  .node("multiply", {
    reads: ["euros", "rate"],
    writes: { dollars: S.Number },
    run: ({ euros, rate }) => ({ dollars: Math.round(euros * rate * 100) / 100 })
  })
  .output("dollars", "source")

let requests = 0
let failuresLeft = 0
const server = createServer((_, response) => {
  requests++
  if (failuresLeft-- > 0) response.writeHead(503).end()
  else response.end("1.08")
})
await once(server.listen(0, "127.0.0.1"), "listening")
const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`

const scene = async (title: string, failures: number): Promise<void> => {
  requests = 0
  failuresLeft = failures
  const { dollars, source } = await runPromise(convert, { url, euros: 100 }, { onEvent: progress() })
  console.log(`${title}: $${dollars} from the ${source}, after ${requests} request(s)\n`)
}

await scene("A hiccup", 2)
await scene("An outage", Infinity)
await scene("The breaker is open", Infinity)
await sleep(1100)
await scene("The server is back", 0)
server.close()
