// How long a run stands still when its runner goes: npm run example -- test/cluster/failover.ts
import { writeFileSync } from "node:fs"
import { setTimeout as pause } from "node:timers/promises"
import { cluster } from "../../src/cluster/index.ts"
import { openEngine } from "../../src/index.ts"
import { executions } from "../crash/support/ledger.ts"
import { until } from "../crash/support/until.ts"
import { startPostgres } from "../support/postgres.ts"
import { fixtures } from "./support/flows.ts"
import { newCluster, startRunner } from "./support/runners.ts"

const limits = { SIGKILL: 10_000, SIGSTOP: 10_000, SIGTERM: 2000 }
const runs = 60

await using server = await startPostgres()

/** Until the last of the runner's runs has begun a node elsewhere. */
const handover = async (signal: NodeJS.Signals) => {
  await using stack = new AsyncDisposableStack()
  const place = stack.use(await newCluster(server))
  const [leaving] = await Promise.all([1, 2, 3].map(async () => stack.use(await startRunner(place))))
  const { held } = fixtures(place)
  const client = stack.use(await openEngine({ flows: [held], store: cluster(place.address) }))
  await pause(2500)
  for (let run = 0; run < runs; run++) await client.start(held, { value: "" })
  await until("all have begun", () => executions(place).length === runs)
  const moving = executions(place).flatMap(({ pid, run }) => (pid === leaving.pid ? [run] : []))
  if (moving.length === 0) throw new Error("The runner had no run.")

  const began = performance.now()
  leaving.signal(signal)
  // The nodes end just after the signal, which is the least time that the others can have to prepare.
  if (signal === "SIGTERM") await pause(20).then(() => writeFileSync(`${place.folder}/go`, ""))
  await until("all have moved", () => {
    const elsewhere = new Set(executions(place).flatMap(({ pid, run }) => (pid === leaving.pid ? [] : [run])))
    return moving.every((run) => elsewhere.has(run))
  })
  return Math.round(performance.now() - began)
}

for (const [signal, limit] of Object.entries(limits)) {
  const times: number[] = []
  for (let round = 0; round < 5; round++) times.push(await handover(signal as NodeJS.Signals))
  console.log(`${signal}: ${times.toSorted((a, b) => a - b).join(", ")} ms; the limit is ${limit}`)
  if (Math.max(...times) > limit) process.exitCode = 1
}
