// keyflow's steady rate with one, two and three runners, which always have more runs than they may hold. Long waits
// leave each runner's `maxRuns` as the limit; short ones leave the database, or the machine's cores.
import assert from "node:assert/strict"
import { setTimeout as pause } from "node:timers/promises"
import { startChild } from "./child.ts"
import { serverCpuMillis } from "./databases.ts"
import { freePort } from "../support/ports.ts"

const [nodes, maxRuns, backlog] = [10, 1000, 1.25]
// Runs that start together end together, so a window is no shorter than a run.
const loads = [
  { waitMillis: 1000, settleMillis: 5000, windowMillis: 10_000 },
  { waitMillis: 10, settleMillis: 4000, windowMillis: 6000 }
]

const sum = (records, key) => records.reduce((total, record) => total + record[key], 0)

async function measure(server, count, { waitMillis, settleMillis, windowMillis }, profileFolder) {
  const url = await server.newDatabase()
  const member = (name) =>
    startChild(
      "runner-process.ts",
      profileFolder && { folder: profileFolder, name: `runners.${waitMillis}ms.${count}.${name}` }
    )
  const [starter, runners] = [member("starter"), Array.from({ length: count }, (_, index) => member(index + 1))]
  const ended = []

  /** Starts a run for each that has ended, until `isEnough`. */
  const supply = async (inFlight, isEnough) => {
    const deadline = performance.now() + 60_000
    for (;;) {
      const reports = await Promise.all(runners.map((runner) => runner.call("progress")))
      const time = performance.now()
      for (const report of reports) ended.push(...report.ended)
      await starter.call("startUpTo", ended.length + inFlight)
      if (isEnough(reports)) return { time, nodesDone: sum(reports, "nodesDone"), cpu: sum(reports, "cpuMillis") }
      assert.ok(time < deadline, "A runner was given no work in a minute")
      await pause(100)
    }
  }
  const supplyFor = async (millis) => {
    const end = performance.now() + millis
    const totals = await supply(backlog * maxRuns * count, () => performance.now() >= end)
    return { ...totals, database: await serverCpuMillis(server), starter: (await starter.call("progress")).cpuMillis }
  }

  try {
    await Promise.all(
      runners.map(async (runner) =>
        runner.call("open", { url, nodes, waitMillis, runner: `127.0.0.1:${await freePort()}` })
      )
    )
    await starter.call("open", { url, nodes, waitMillis })
    await supply(50 * count, (reports) => reports.every(({ nodesDone }) => nodesDone > 0))
    const before = await supplyFor(settleMillis)
    const after = await supplyFor(windowMillis)
    await starter.call("startUpTo", 0)
    assert.ok(ended.length > 0, "No run ended")
    await starter.call("check", ended)
    const rate = (key) => (after[key] - before[key]) / (after.time - before.time)
    return {
      waitMillis,
      runners: count,
      runsPerSecond: (1000 * rate("nodesDone")) / nodes,
      allowed: (1000 * maxRuns * count) / (nodes * waitMillis),
      runnerCores: rate("cpu"),
      databaseCores: rate("database"),
      starterCores: rate("starter")
    }
  } finally {
    await Promise.all([starter, ...runners].map((child) => child.end()))
  }
}

export async function measureRunners({ postgres, profileFolder }) {
  const measurements = []
  for (const load of loads)
    for (const count of [1, 2, 3]) measurements.push(await measure(await postgres(), count, load, profileFolder))
  return measurements
}
