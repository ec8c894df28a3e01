import { expect, it, onTestFinished } from "vitest"
import { imports, makeProject } from "../cli/project.ts"
import { startCollector } from "./collector.ts"

it("makes one trace of a run that is paused in one process and answered in another", async () => {
  const project = makeProject({
    "order.ts": `${imports}
import { approval } from "keyflow"
export default flow("order")
  .node("before", { run: () => {} })
  .node(approval("signOff", { writes: { ok: S.Boolean } }))
  .node("after", { run: () => {} })
  .output()`
  })
  onTestFinished(project.remove)
  const collector = await startCollector()
  const env = { ...collector.env, OTEL_METRICS_EXPORTER: "otlp" }

  const paused = await project.start(["run", "order.ts", "--id", "r", "--json"], env).done
  expect(collector.points("keyflow.run.pauses")).toMatchObject([{ labels: { "keyflow.status": "paused" } }])
  expect(collector.points("keyflow.waits")).toMatchObject([{ labels: { "keyflow.kind": "approval" } }])
  expect((await project.start(["answer", "order.ts", "r", "signOff", '{"ok":true}'], env).done).status).toBe(0)

  const spans = collector.spans()
  expect([...new Set(spans.map(({ traceId }) => traceId))]).toEqual([JSON.parse(paused.stdout).traceId])
  const inside = ({ spanId }) =>
    spans.filter((span) => span.parentSpanId === spanId && span.name !== "order").map(({ name }) => name)
  expect(spans.filter(({ name }) => name === "order").map(inside)).toEqual([
    ["before", "signOff"],
    ["signOff", "after"]
  ])
  expect(spans).toHaveLength(6)
  expect(spans.filter(({ status }) => status?.code === 2)).toEqual([])
})
