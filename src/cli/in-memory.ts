import * as Layer from "effect/Layer"
import type { Values } from "../graph/graph.ts"
import { progress } from "../progress/index.ts"
import type { EventHook } from "../runtime/events.ts"
import { showValues } from "../runtime/json.ts"
import { runPromise } from "../runtime/run.ts"
import { reportFailure } from "./failure.ts"
import type { FlowModule, LoadedFlow } from "./load.ts"
import { reportRun } from "./report.ts"
import { watchForStop } from "./stop.ts"
import { loadTelemetry } from "./telemetry.ts"

export interface RunRequest {
  readonly id: string
  readonly flow: LoadedFlow
  readonly input: Values
  readonly services: FlowModule["services"]
}

/** Runs a flow with progress and telemetry until it ends or is stopped, and reports how it went. */
export const runInMemory = async ({ id, flow, input, services }: RunRequest, json: boolean): Promise<void> => {
  const telemetry = await loadTelemetry()
  const stop = watchForStop()
  const show = progress()
  let started = false
  let path = ""

  const onEvent: EventHook = (event) => {
    started = true
    // A node's own Effect error does not say where it arose.
    if (event.type === "run.failed") path = event.error.path
    return show(event)
  }

  try {
    const provided = Layer.provideMerge(services, telemetry.layer)
    const running = runPromise(flow, input, { runId: id, services: provided, signal: stop.signal, onEvent })
    const output = showValues(flow.graph.output, await running)
    reportRun({ id, status: "completed", output, error: null }, json)
  } catch (thrown) {
    reportFailure({ id, thrown, started, path, stop: stop.reason() }, json)
  }
  await telemetry.flush()
}
