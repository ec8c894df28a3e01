import * as Layer from "effect/Layer"

export interface Telemetry {
  readonly layer: Layer.Layer<never, unknown>
  readonly flush: () => Promise<unknown>
}

const isWanted = (): boolean =>
  Object.keys(process.env).some((name) => name.startsWith("OTEL_") || name === "KEYFLOW_LOG")

/** OpenTelemetry is slow to load, so it is loaded only where the environment asks for it. */
export const loadTelemetry = async (): Promise<Telemetry> => {
  if (!isWanted()) return { layer: Layer.empty, flush: () => Promise.resolve() }
  const { telemetry, flushTelemetry } = await import("../telemetry/index.ts")
  return { layer: telemetry(), flush: flushTelemetry }
}
