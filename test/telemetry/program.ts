import { execFile } from "node:child_process"
import { promisify } from "node:util"

const preamble = `
  import { run, runPromise } from "keyflow"
  import { flushTelemetry, telemetry } from "keyflow/otel"
  import { order, shop } from "./fixtures/shop.ts"
`

export const oneRun = `await runPromise(shop, order, { services: telemetry() })`

/**
 * Runs code in a process of its own, since the SDK and its flush at exit belong to a whole process. It sees
 * only the variables given here. Rejects unless the process exits with 0.
 */
export const runProgram = (code: string, env: Record<string, string> = {}, args: Array<string> = []) =>
  promisify(execFile)(
    process.execPath,
    ["--conditions=keyflow-source", "--input-type=module", "--eval", preamble + code, "--", ...args],
    { cwd: import.meta.dirname, env, timeout: 45_000 }
  )
