import { expect, test } from "vitest"
import { startCollector } from "./collector.ts"
import { runProgram } from "./program.ts"

test("model calls give token and cost metrics, and log lines with no text", async () => {
  const collector = await startCollector()
  const { stderr } = await runProgram(
    `import { flow } from "keyflow"
    import { modelNode, spend } from "../graph/model-nodes.ts"
    const ask = (id, ...tokens) => modelNode(id, {
      run: (_, step) => (step.emit("private-text"), step.note("A remark."), spend(step, ...tokens))
    })
    await runPromise(flow("f").node(ask("known", 30, 4)).node(ask("mute", null, null)).output(), {}, { services: telemetry() })`,
    {
      OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: `${collector.url}/v1/metrics`,
      OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
      KEYFLOW_LOG: "json"
    }
  )

  expect(collector.points("keyflow.model.tokens")).toMatchObject([
    { asDouble: 30, labels: { "keyflow.node": "known", "gen_ai.token.type": "input" } },
    { asDouble: 4, labels: { "keyflow.node": "known", "gen_ai.token.type": "output" } }
  ])
  expect(collector.points("keyflow.model.cost")).toMatchObject([{ asDouble: 34 }])
  expect(collector.points("keyflow.model.calls").map(({ labels }) => labels["keyflow.usage"])).toEqual([
    "known",
    "unknown"
  ])
  expect(stderr).toMatch(/"event":"usage","path":"known".*"inputTokens":30/)
  expect(stderr).toContain('"event":"note","path":"known","message":"A remark."')
  expect(stderr).not.toContain("private-text")
})
