import type { Wait } from "../../../src/engine/run-view.ts"
import { nodesIn } from "../../../src/graph/traverse.ts"
import { digest } from "./chance.ts"
import { nextVersions } from "./generate.ts"
import { within } from "./until.ts"

/** The person who answers a generated flow's questions, always in the same way. */
const answerTo = ({ kind, path, reads, error }: Wait) => {
  if (kind === "confirm") return { approved: !/refused\d+:confirm/.test(path) }
  if (kind !== "escalation") return { value: digest(path.replace(/:again\[\d+\]$/, ""), reads) }
  if (error?._tag === "Crashed") return { action: "retry" }
  return { action: "supply", writes: { value: digest(path.replace(/:escalation\[\d+\]$/, "")) } }
}

/**
 * Starts a run unless it exists, and answers its questions until it ends. Several processes may do so at once.
 * `choose` picks the questions to answer before the run is left to settle.
 */
export const drive = async (engine, flow, id: string, choose = (waits: Wait[]) => waits) => {
  const next = nextVersions.get(flow)
  if (next !== undefined) await engine.register(next)
  await engine.start(flow, { value: "start" }, { id })
  const unlessEnded = async (error) => {
    if (!["completed", "failed"].includes((await engine.get(id)).status)) throw error
  }
  for (const { id: signal } of nodesIn(flow.graph.steps).filter((step) => step.id.startsWith("letter"))) {
    for (const value of ["a", "b", "c"])
      await engine.send(id, signal, { value }, { id: signal + value }).catch(unlessEnded)
  }
  const seen: string[] = []
  for (;;) {
    const run = await engine.settled(id)
    if (run.status === "completed" || run.status === "failed") return run
    if (run.waits.length === 0) throw new Error(`Settled with nothing to answer: ${JSON.stringify(run)}`)
    const state = JSON.stringify(run)
    if (seen.filter((earlier) => earlier === state).length > 3)
      throw new Error(`Answers do not move it: ${await stateOf(engine, id)}`)
    seen.push(state)
    if (next !== undefined) await engine.upgrade(id, { version: 2 }).catch(unlessEnded)
    // Latest first, so that a question about a notice is answered while the notice still matters.
    for (const wait of choose(run.waits.filter(({ path }) => !/ignored\d+$/.test(path)).toReversed())) {
      await engine.answer(id, wait.path, answerTo(wait)).catch(async (error) => {
        // An earlier answer can lead to a failure that closes this wait.
        const { waits } = await engine.get(id)
        const stillOpen = waits.some(({ path, since }) => path === wait.path && since === wait.since)
        if (error._tag !== "NoSuchWait" || stillOpen) throw error
      })
    }
  }
}

/** Starts `count` runs in one thread, unless they exist, and waits for the last. */
export const driveThread = async (engine, flow, count: number) => {
  const ids = Array.from({ length: count }, (_, index) => `turn ${index}`)
  for (const id of ids) await engine.start(flow, { value: id }, { id, thread: "one" })
  for (const id of ids) {
    // A node that has met three crashes asks a person.
    for (let run; (run = await engine.settled(id)).status === "paused";)
      for (const wait of run.waits) await engine.answer(id, wait.path, answerTo(wait))
  }
  return ids
}

export const timeline = (journal) =>
  journal.map(({ seq, type, path, attempt = "" }) => `${seq} ${type} ${path} ${attempt}`).join("\n")

export const stateOf = async (engine, id: string) =>
  `${JSON.stringify(await engine.get(id))}\n${timeline(await engine.journal(id))}`

/** Drives these runs to their ends, and tells of one that does not get there. */
export const finish = (engine, runs: Array<[flow: any, id: string]>) =>
  Promise.all(
    runs.map(([flow, id]) =>
      within(20_000 + 200 * runs.length, "It", drive(engine, flow, id)).catch(async (cause) => {
        throw new Error(`Run ${id} of ${flow.id} did not end. ${cause.message}\n${await stateOf(engine, id)}`, {
          cause
        })
      })
    )
  )
