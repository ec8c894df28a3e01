export { type TelemetryOptions, telemetry } from "./layer.ts"
export { flushTelemetry } from "./lifecycle.ts"
