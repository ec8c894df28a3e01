// The API's p99 on SQLite, idle and while 1,000 runs are active, as a second process on loopback sees it.
import { fork } from "node:child_process"
import { once } from "node:events"
import { mkdtempSync, rmSync } from "node:fs"
import { loadavg, tmpdir } from "node:os"
import { join } from "node:path"
import { setTimeout as pause } from "node:timers/promises"

const [activeRuns, mostRequests, mostMillis, token] = [1000, 2000, 10_000, "bench"]

const measure = async (url) => {
  const call = async (path, body) => {
    const init = { headers: { authorization: `Bearer ${token}` }, ...(body && { method: "POST", body }) }
    const began = performance.now()
    const response = await fetch(`${url}/api${path}`, init)
    await response.json()
    if (!response.ok) throw new Error(`${path} gave ${response.status}`)
    return performance.now() - began
  }
  const mix = [["/runs/known"], ["/runs"], ["/waits"], ["/flows/quick/runs", '{"input":{}}']]
  const times = []
  const end = performance.now() + mostMillis
  while (times.length < mostRequests && performance.now() < end)
    times.push(await call(...mix[times.length % mix.length]))
  times.sort((a, b) => a - b)
  return { count: times.length, p50: times[times.length >> 1], p99: times[Math.ceil(times.length * 0.99) - 1] }
}

const serve = async () => {
  const { Schema: S } = await import("effect")
  const { flow, openEngine } = await import("../../src/index.ts")
  const { createHandler, listen } = await import("../../src/server/index.ts")
  const { sqlite } = await import("../../src/stores/sqlite/index.ts")

  let steps = 0
  const chain = (id, work) => {
    const run = async ({ n }) => (await work(), steps++, { n: n + 1 })
    let builder = flow(id, { input: { n: S.Number } })
    for (let index = 0; index < 10; index++)
      builder = builder.node(`n${index}`, { reads: ["n"], writes: { n: S.Number }, run })
    return builder.output("n")
  }
  const loads = {
    "nodes that take 1 s": chain("waiting", () => pause(1000)),
    "nodes that take no time": chain("busy", () => {})
  }
  const quick = flow("quick")
    .node("only", { run() {} })
    .output()

  const folder = mkdtempSync(join(tmpdir(), "keyflow-bench-"))
  const store = sqlite(join(folder, "runs.db"))
  // There is room for the runs that the client starts.
  const engine = await openEngine({ flows: [quick, ...Object.values(loads)], store, maxRuns: 2 * activeRuns })
  await engine.start(quick, {}, { id: "known" })
  const { handler, dispose } = createHandler({ engine, token })
  const { url, close } = await listen(handler, { port: 0 })
  const client = fork(import.meta.filename, ["client"])
  await once(client, "message")
  const measured = async () => (client.send(url), (await once(client, "message"))[0])
  const line = ({ count, p50, p99 }) => `p50 ${p50.toFixed(1)} ms, p99 ${p99.toFixed(1)} ms (${count} requests)`

  await measured()
  const idle = await measured()
  const target = 2 * idle.p99 + 50
  console.log(`idle: ${line(idle)}; the target is ${target.toFixed(1)} ms; load average ${loadavg()[0].toFixed(1)}`)
  for (const [name, subject] of Object.entries(loads)) {
    const stop = new AbortController()
    const keepOneActive = async () => {
      while (!stop.signal.aborted) await engine.settled(await engine.start(subject, { n: 0 }))
    }
    const running = Promise.all(Array.from({ length: activeRuns }, keepOneActive))
    await pause(500)
    const [began, stepsBefore] = [performance.now(), steps]
    const busy = await measured()
    const rate = (1000 * (steps - stepsBefore)) / (performance.now() - began)
    stop.abort()
    await running
    if (busy.p99 > target) process.exitCode = 1
    const verdict = busy.p99 > target ? "MISSED" : "met"
    console.log(`1,000 runs, ${name}: ${line(busy)}, ${rate.toFixed(0)} nodes a second; ${verdict}`)
  }

  client.disconnect()
  await dispose()
  await close()
  await engine.close()
  rmSync(folder, { recursive: true })
}

if (process.argv[2] === "client") {
  process.on("message", (url) => void measure(url).then((result) => process.send(result)))
  process.send("ready")
} else await serve()
