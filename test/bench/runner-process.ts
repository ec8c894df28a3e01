// A member of the cluster. With an address it runs nodes; without, it keeps the cluster supplied with runs.
import assert from "node:assert/strict"
import { setTimeout as pause } from "node:timers/promises"
import { openEngine } from "keyflow"
import { cluster } from "keyflow/cluster"
import { offer } from "./child.ts"
import { chainOf } from "./keyflow.ts"

let engine, subject, length
let [nodesDone, started, allowed, starting] = [0, 0, 0, 0]
let lastNodesDone = []

// Each run counts up from its own multiple of the length, so a node can tell whose it is, and whether it is the last.
const idOf = (index) => `run-${index}`

async function keepStarting() {
  starting++
  while (started < allowed) {
    const index = started++
    await engine.start(subject, { n: index * length }, { id: idOf(index) })
  }
  starting--
}

offer({
  async open({ url, runner, nodes, waitMillis }) {
    length = nodes
    subject = chainOf(length, async ({ n }) => {
      await pause(waitMillis)
      nodesDone++
      if ((n + 1) % length === 0) lastNodesDone.push(Math.floor(n / length))
      return { n: n + 1 }
    })
    engine = await openEngine({ flows: [subject], store: runner ? cluster(url, { runner }) : cluster(url) })
  },
  startUpTo(count) {
    allowed = count
    for (let lane = starting; lane < 200; lane++) void keepStarting()
    return started
  },
  progress() {
    const { user, system } = process.cpuUsage()
    const ended = lastNodesDone
    lastNodesDone = []
    return { nodesDone, ended, cpuMillis: (user + system) / 1000 }
  },
  async check(indexes) {
    const checkRun = async (index) =>
      assert.deepEqual((await engine.settled(idOf(index))).output, { n: (index + 1) * length })
    for (let from = 0; from < indexes.length; from += 200)
      await Promise.all(indexes.slice(from, from + 200).map(checkRun))
  }
})
