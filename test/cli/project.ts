import { spawn } from "node:child_process"
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join, resolve } from "node:path"

export const repository = resolve(import.meta.dirname, "../..")

const inherited = Object.entries(process.env).filter(
  ([name]) => !/^(OTEL_|OPENAI_|KEYFLOW_|FORCE_COLOR|npm_)/.test(name)
)

/** Without it, most of each process's time goes into stripping types and compiling the same sources again. */
const compileCache = join(repository, "node_modules/.cache/compiled")

export const startNode = (args: Array<string>, cwd: string, env: Record<string, string> = {}) => {
  const child = spawn(process.execPath, ["--conditions=keyflow-source", ...args], {
    cwd,
    env: { ...Object.fromEntries(inherited), NODE_COMPILE_CACHE: compileCache, ...env }
  })
  const seen = { stdout: "", stderr: "" }
  child.stdout.setEncoding("utf8").on("data", (text: string) => (seen.stdout += text))
  child.stderr.setEncoding("utf8").on("data", (text: string) => (seen.stderr += text))
  const done = new Promise<typeof seen & { status: number | null }>((resolve) =>
    child.on("close", (status) => resolve({ ...seen, status }))
  )
  const printed = (text: string) =>
    new Promise<void>((resolve) => {
      const look = () => seen.stderr.includes(text) && resolve()
      child.stderr.on("data", look)
      look()
    })
  return { child, done, printed }
}

/** A folder as `npm init -y` and `npm install` leave it. */
export const makeProject = (files: Record<string, string | Uint8Array>) => {
  const folder = mkdtempSync(join(tmpdir(), "keyflow project "))
  mkdirSync(join(folder, "node_modules"))
  symlinkSync(repository, join(folder, "node_modules/keyflow"), "junction")
  symlinkSync(join(repository, "node_modules/effect"), join(folder, "node_modules/effect"), "junction")
  for (const [name, content] of Object.entries({ "package.json": '{ "type": "commonjs" }', ...files })) {
    mkdirSync(dirname(join(folder, name)), { recursive: true })
    writeFileSync(join(folder, name), content)
  }
  const start = (args: Array<string>, env?: Record<string, string>) =>
    startNode([join(repository, "src/cli/bin.ts"), ...args], folder, env)
  return {
    folder,
    start,
    keyflow: (...args: Array<string>) => start(args).done,
    remove: () => rmSync(folder, { recursive: true })
  }
}

export const imports = `import * as S from "effect/Schema"
import { flow } from "keyflow"
`
