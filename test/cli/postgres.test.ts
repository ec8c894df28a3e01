import { once } from "node:events"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { join } from "node:path"
import { text } from "node:stream/consumers"
import { Effect } from "effect"
import { afterAll, expect, it, onTestFinished, type TestContext, vi } from "vitest"
import { moveStore } from "../../src/stores/migrate/index.ts"
import { freePort } from "../support/ports.ts"
import { startPostgres } from "../support/postgres.ts"
import { imports, makeProject } from "./project.ts"
import { serveIn } from "./serving.ts"

const project = makeProject({
  "ask.ts": `${imports}import { approval } from "keyflow"
export const ask = flow("ask")
  .node("draft", { run: () => console.error("drafting") })
  .node(approval("ok", { writes: { word: S.String } }))
  .node("send", { run: () => console.error("sending") })
  .output("word")`,
  "crash.ts": `${imports}export const crash = flow("crash")
  .node("work", { run: () => void (process.env.CRASH && process.kill(process.pid, "SIGKILL")) })
  .output()`,
  "served.ts": `${imports}import { schedule } from "keyflow/server"
export { ask } from "./ask.ts"
export { crash } from "./crash.ts"
export const tick = flow("tick").node("say", { run: (_, step) => console.error("ticked", step.runId) }).output()
export const often = schedule(tick, { cron: "* * * * * *" })`
})
const serve = serveIn(project)

let starting: ReturnType<typeof startPostgres> | undefined
const newDatabase = async (test: TestContext) => (await (starting ??= startPostgres(test))).newDatabase()
afterAll(async () => {
  project.remove()
  await starting?.then(
    (server) => server[Symbol.asyncDispose](),
    () => {}
  )
})

/** A server on a free port, which keeps what is posted to it. */
const listener = async () => {
  const bodies: Array<string> = []
  const server = createServer(async (request, response) => {
    bodies.push(await text(request))
    response.end("{}")
  }).listen(0, "127.0.0.1")
  await once(server, "listening")
  const close = () => new Promise<void>((resolve) => server.close(() => resolve()))
  onTestFinished(close)
  return { address: `127.0.0.1:${(server.address() as AddressInfo).port}`, bodies }
}

it("runs, lists and answers in the URL's schema, and shows the password nowhere", async (test) => {
  const database = await newDatabase(test)
  const [url, { password }] = [`${database}?schema=flows`, new URL(database)]
  const collector = await listener()
  const observed = {
    OTEL_EXPORTER_OTLP_ENDPOINT: `http://${collector.address}`,
    OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
    OTEL_EXPORTER_OTLP_TIMEOUT: "30000",
    KEYFLOW_LOG: "json"
  }
  const paused = await project.start(["run", "ask.ts", "--id", "r", "--store", url], observed).done
  expect(paused).toMatchObject({ status: 3, stderr: expect.stringMatching(/--store "\$KEYFLOW_STORE"\nFirst set /) })
  expect(collector.bodies.join()).toContain("keyflow.run.id")

  const [answered, elsewhere, wrong, malformed] = await Promise.all([
    project.start(["answer", "ask.ts", "r", "ok", '{"word":"yes"}'], { KEYFLOW_STORE: url }).done,
    project.keyflow("show", "r", "--store", database.replace("postgres:", "postgresql:")),
    project.keyflow("runs", "--json", `--store=${database.replace(password, `${password}x`)}`),
    project.keyflow("runs", "--json", "--store", database.replace(password, `${password}/#`))
  ])
  expect(JSON.parse(answered.stdout)).toEqual({ word: "yes" })
  expect(elsewhere).toMatchObject({ status: 1, stderr: expect.stringMatching(/"r".*The store is in PostgreSQL/) })
  expect(wrong).toMatchObject({ status: 1, stderr: expect.stringContaining("password") })
  expect(JSON.parse(malformed.stdout).error.message).toContain("URL")
  expect(JSON.stringify([paused, answered, elsewhere, wrong, malformed, collector.bodies])).not.toContain(password)
})

it("moves a paused run to PostgreSQL, where it is answered, and keeps the old file from running it too", async (test) => {
  const url = await newDatabase(test)
  const answerIn = (store: string) => project.keyflow("answer", "ask.ts", "r", "ok", '{"word":"yes"}', "--store", store)
  await project.keyflow("run", "ask.ts", "--id", "r", "--store", "old.db")
  const moved = await project.keyflow("migrate-store", "old.db", url, "--json")
  expect(JSON.parse(moved.stdout)).toMatchObject({ moved: { runs: 1, waits: 1 } })

  const [there, here] = await Promise.all([answerIn(url), answerIn("old.db")])
  expect(JSON.parse(there.stdout)).toEqual({ word: "yes" })
  expect(there.stderr).not.toContain("drafting")
  expect(here).toMatchObject({ status: 1, stderr: expect.stringMatching(/were moved to postgres.*--undo/) })
  expect(JSON.stringify([moved, here])).not.toContain(new URL(url).password)
  expect(await project.keyflow("migrate-store", "--undo", "old.db")).toMatchObject({ status: 0 })
})

it("serves a cluster, and a moved store's crashed run, from two runners and a process that runs no node", async (test) => {
  const url = await newDatabase(test)
  await project.start(["run", "crash.ts", "--id", "crashed", "--store", "crash.db"], { CRASH: "yes" }).done
  await Effect.runPromise(moveStore(join(project.folder, "crash.db"), url))
  const [first, second, web] = await Promise.all(
    [`127.0.0.1:${await freePort()}`, String(await freePort()), "none"].map((runner) =>
      serve(["served.ts", "--store", url, "--runner", runner])
    )
  )
  const finish = async (id: string, starter: typeof first, answerer: typeof first) => {
    await starter.call("flows/ask/runs", { id, input: {} })
    const events = answerer.request(`runs/${id}/events`).then((response) => response.text())
    expect(await answerer.call(`runs/${id}?settled=true`)).toMatchObject({ status: "paused" })
    await answerer.call(`runs/${id}/answers`, { path: "ok", value: { word: id } })
    expect(await events).toMatch(/run\.started[^]*run\.paused[^]*run\.completed/)
    expect((await starter.call(`runs/${id}`)).output).toEqual({ word: id })
  }
  await Promise.all([finish("a", first, second), finish("b", second, first), finish("c", web, web)])
  expect(await web.call("runs/crashed?settled=true")).toMatchObject({ status: "completed" })
  await vi.waitFor(
    async () => expect((await web.call("runs?flow=tick&status=completed")).runs.length).toBeGreaterThan(2),
    { timeout: 30_000, interval: 200 }
  )

  first.child.kill("SIGTERM")
  await first.done
  await finish("d", web, second)
  const { runs: ticks } = await web.call("runs?flow=tick&status=completed")
  for (const { child } of [second, web]) child.kill("SIGTERM")
  const ended = await Promise.all([first.done, second.done, web.done])
  expect(ended.map(({ status }) => status)).toEqual([0, 0, 0])
  const lines = (ended[0].stderr + ended[1].stderr).split("\n")
  const times = (line: string) => lines.filter((each) => each === line).length
  expect([times("drafting"), times("sending")]).toEqual([4, 4])
  for (const { id } of ticks) expect(times(`ticked ${id}`), id).toBe(1)
  expect(ended[0].stderr).toMatch(/^Serving .* as the runner at 127\.0\.0\.1:\d+\./m)
  expect(ended[2].stderr).toMatch(/^Serving .* for a cluster's runners\./m)
  expect(ended[2].stderr).not.toMatch(/drafting|sending|ticked/)
})

it("says in one line why it cannot be a runner", async (test) => {
  const [url, { address }] = await Promise.all([newDatabase(test), listener()])
  const refusals = await Promise.all(
    [
      ["--runner", address],
      ["--store", url, "--runner-listen", address],
      ["--store", url, "--runner", "localhost"],
      ["--store", url, "--runner", address]
    ].map((flags) => project.keyflow("serve", "ask.ts", "--port", "0", ...flags))
  )
  expect(refusals).toMatchObject([
    { status: 2, stderr: expect.stringMatching(/^keyflow: --runner needs a PostgreSQL store.*\n$/) },
    { status: 2, stderr: expect.stringMatching(/^keyflow: --runner-listen needs --runner.*\n$/) },
    { status: 2, stderr: expect.stringMatching(/^keyflow: --runner: .*a host and a port.*\n$/) },
    { status: 1, stderr: expect.stringMatching(/^keyflow: .*in use.*\n$/) }
  ])
})
