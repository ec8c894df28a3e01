import { spawn } from "node:child_process"
import { once } from "node:events"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { freePort } from "../../support/ports.ts"

const env = {
  ...process.env,
  NODE_COMPILE_CACHE: join(import.meta.dirname, "../../../node_modules/.cache/cluster-tests")
}

/** A new database and ledger. */
export const newCluster = async (server) => {
  const folder = mkdtempSync(join(tmpdir(), "keyflow-cluster-"))
  return {
    folder,
    address: await server.newDatabase(),
    ledger: join(folder, "ledger.jsonl"),
    [Symbol.dispose]: () => rmSync(folder, { recursive: true, force: true })
  }
}

/** Disposing of it is a SIGKILL. */
export const startRunner = async (place, options: { port?: number; seeds?: number[]; without?: string[] } = {}) => {
  const port = options.port ?? (await freePort())
  const given = [join(import.meta.dirname, "runner.ts"), JSON.stringify({ ...options, place, port })]
  const child = spawn(process.execPath, given, { env, stdio: ["ignore", "pipe", "pipe", "ipc"] })
  let printed = ""
  for (const stream of [child.stdout!, child.stderr!]) stream.on("data", (text) => (printed += text))
  const exited = once(child, "close")
  if ((await Promise.race([once(child, "message"), exited]))[0] !== "ready")
    throw new Error(`A runner ended.\n${printed}`)
  const signal = (name: NodeJS.Signals) => void child.kill(name)
  const end = async (name: NodeJS.Signals = "SIGKILL") => {
    signal(name)
    return (await exited)[0]
  }
  return {
    pid: child.pid!,
    port,
    signal,
    end,
    printed: () => printed,
    [Symbol.asyncDispose]: () => end()
  }
}
