import { existsSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as pause } from "node:timers/promises"
import * as S from "effect/Schema"
import * as keyflow from "../../../src/index.ts"
import { note, noteUndo } from "./ledger.ts"
import type { Place } from "./place.ts"

const { approval, flow, node }: any = keyflow

const value = { value: S.String }
const gateOf = (place: Place, id: string) => join(place.folder, `gate-${id}`)

/** Lets the node `hold` of this run finish, in whichever process it is. */
export const openGate = (place: Place, id: string) => writeFileSync(gateOf(place, id), "")

export const fixtures = (place: Place) => {
  const step = (id: string, options = {}, work = (_step): unknown => undefined) =>
    node(id, {
      reads: value,
      writes: value,
      ...options,
      run: async (input, step) => {
        note(place, step, { undoable: "compensate" in options })
        return { value: (await work(step)) ?? `${input.value} ${id}` }
      }
    })
  const undoable = { compensate: noteUndo(place) }
  const ask = approval("ask", { reads: value, writes: value })
  const isOpen = ({ runId }) => existsSync(gateOf(place, runId))
  const wait = async (step) => {
    while (!isOpen(step)) await pause(5, undefined, { signal: step.signal })
  }
  const spin = (step) => {
    while (!isOpen(step));
  }
  const fail = () => Promise.reject(new Error("planned"))
  const line = (id: string, ...nodes) =>
    nodes.reduce((chain, each) => chain.node(each), flow(id, { input: value })).output("value")
  // A retry, a fallback and undoings are on offer, so that a test sees it if one is used.
  const holding = (id: string, work, options = {}) =>
    line(
      id,
      step("first", undoable),
      step("hold", { ...undoable, retry: { times: 1, delay: 1 }, fallback: step("spare"), ...options }, work),
      step("last")
    )

  return {
    asking: line("asking", step("first"), ask, step("last")),
    holding: holding("holding", wait),
    wary: holding("wary", wait, { onCrash: "escalate" }),
    spinning: holding("spinning", spin),
    bulky: holding("bulky", (step) => wait(step).then(() => "x".repeat(500_000))),
    undoing: line("undoing", step("first", undoable), step("last", {}, fail)),
    fallingBack: line("fallingBack", step("first", { fallback: step("spare") }, fail)),
    notifying: line(
      "notifying",
      approval("ask", { reads: value, writes: value, notify: (_, step) => note(place, step) })
    ),
    /** Passes every commit point. */
    tour: line(
      "tour",
      step("first", undoable),
      step("second", undoable),
      step("flaky", { retry: { times: 1, delay: 1 } }, ({ attempt }) => (attempt === 1 ? fail() : undefined)),
      ask,
      step("replaced", { ...undoable, fallback: step("spare") }, fail),
      step("last", undoable, fail)
    )
  }
}
