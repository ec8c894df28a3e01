import type { Wait } from "../../../src/engine/run-view.ts"
import { digest } from "./chance.ts"
import { within } from "./until.ts"

/** The person who answers a generated flow's questions, always in the same way. */
const answerTo = ({ kind, path, reads, error }: Wait) => {
  if (kind === "confirm") return { approved: !/refused\d+:confirm/.test(path) }
  if (kind !== "escalation") return { value: digest(path.replace(/:again\[\d+\]$/, ""), reads) }
  if (error?._tag === "Crashed") return { action: "retry" }
  return { action: "supply", writes: { value: digest(path.replace(/:escalation\[\d+\]$/, "")) } }
}

/** Starts a run unless it exists, and answers its questions until it ends. Several processes may do so at once. */
export const drive = async (engine, flow, id: string) => {
  await engine.start(flow, { value: "start" }, { id })
  for (;;) {
    const run = await engine.settled(id)
    if (run.status === "completed" || run.status === "failed") return run
    if (run.waits.length === 0) throw new Error(`Settled with nothing to answer: ${JSON.stringify(run)}`)
    for (const wait of run.waits.filter(({ path }) => !/ignored\d+$/.test(path))) {
      // An earlier answer can lead to a failure that closes this wait.
      await engine.answer(id, wait.path, answerTo(wait)).catch((error) => {
        if (error._tag !== "NoSuchWait") throw error
      })
    }
  }
}

export const timeline = (journal) =>
  journal.map(({ seq, type, path, attempt = "" }) => `${seq} ${type} ${path} ${attempt}`).join("\n")

/** Drives these runs to their ends, and tells of one that does not get there. */
export const finish = (engine, runs: Array<[flow: any, id: string]>) =>
  Promise.all(
    runs.map(([flow, id]) =>
      within(20_000 + 200 * runs.length, "It", drive(engine, flow, id)).catch(async (cause) => {
        const state = `${JSON.stringify(await engine.get(id))}\n${timeline(await engine.journal(id))}`
        throw new Error(`Run ${id} of ${flow.id} did not end. ${cause.message}\n${state}`, { cause })
      })
    )
  )
