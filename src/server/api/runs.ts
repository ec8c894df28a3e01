import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import type { ForkOptions } from "../../engine/operations/fork.ts"
import type { StartOptions } from "../../engine/operations/start.ts"
import type { Run } from "../../engine/run-view.ts"
import { hasEnded } from "../../engine/status.ts"
import { decodeInput } from "../../runtime/json.ts"
import { isTold, refusal } from "../refusal.ts"
import type { View } from "./view.ts"

const longestWait = "30 seconds"

/** The engine's message for an id that is taken tells of that run, which the caller may not be allowed to view. */
const created = async (view: View, wanted: string | undefined, creating: Promise<string>): Promise<{ id: string }> => {
  try {
    return { id: await creating }
  } catch (error) {
    const taken = wanted !== undefined && isTold(error) && error._tag === "RunExists"
    if (taken && (await view.find(wanted)) === undefined) throw refusal("RunExists", "This id is taken.", "id")
    throw error
  }
}

export const startRun = async (
  view: View,
  flow: string,
  { input, version, ...options }: StartOptions & { readonly input: unknown; readonly version?: number }
): Promise<{ id: string }> => {
  const graph = await view.flow(flow, version, "start")
  const values = await Effect.runPromise(decodeInput(graph, input))
  const { name: by, tools } = view.caller
  return created(view, options.id, view.engine.start({ id: graph.id, graph }, values, { ...options, by, tools }))
}

export const forkRun = async (view: View, id: string, options: ForkOptions): Promise<{ id: string }> => {
  await view.run(id, "start")
  const { name: by, tools } = view.caller
  return created(view, options.id, view.engine.fork(id, { ...options, by, tools }))
}

/** The run once it has settled, or as it stands when time is up. Unlike `settled`, its events can be left early. */
export const settledRun = async (view: View, id: string, signal: AbortSignal): Promise<Run> => {
  const run = await view.run(id)
  if (hasEnded(run)) return run
  const events = Stream.fromAsyncIterable(view.engine.events(id, { after: Infinity }), String)
  await Effect.runPromiseExit(Effect.timeout(Stream.runDrain(events), longestWait), { signal })
  return view.run(id)
}
