import { spawn } from "node:child_process"
import { once } from "node:events"
import { existsSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs"
import { delimiter, dirname, join } from "node:path"
import { createInterface } from "node:readline"
import { expect, test } from "vitest"
import { requireProgram } from "../support/programs.ts"
import { copyOfProject, emptyFolder, exec, root } from "./project.ts"

test(
  "under Node 20, npm start sets up a fresh clone, reads paths from the caller's folder, and says how to inspect the run",
  { timeout: 300_000 },
  async (context) => {
    const oldNode = await requireProgram(context, "node", "nodejs=20")
    const [project, cwd] = [copyOfProject(), emptyFolder()]
    writeFileSync(join(cwd, "bees.txt"), "Bees dance to tell the hive where the flowers are.")
    const env = { PATH: dirname(oldNode) + delimiter + process.env.PATH, npm_config_prefer_offline: "true" }
    const start = () => exec("npm", ["--prefix", project, "start", "--", "bees.txt"], { cwd, env })

    expect((await start()).stdout).toContain("Bees dance")
    expect(existsSync(join(project, ".tools/nodejs"))).toBe(true)

    const builtAt = () => statSync(join(project, "dist/index.js")).mtimeMs
    const first = builtAt()
    const { stdout, stderr } = await start()
    expect(stderr).not.toContain("keyflow: ")
    expect(builtAt()).toBe(first)

    const command = `${stdout.trim().split("\n").at(-1)} --port 0`
    const server = spawn(command, { cwd, env: { ...process.env, ...env }, shell: true, detached: true })
    context.onTestFinished(async () => {
      process.kill(-server.pid!)
      await once(server, "close")
    })
    let link = ""
    for await (link of createInterface(server.stdout)) if (link.startsWith("http")) break
    server.stdout.resume()
    const { origin, hash } = new URL(link)
    const { token, run } = Object.fromEntries(new URLSearchParams(hash.slice(1)))
    const reply = await fetch(`${origin}/api/runs/${run}`, { headers: { authorization: `Bearer ${token}` } })
    expect(await reply.json()).toMatchObject({ flow: "digest", status: "completed" })
    expect((await fetch(origin)).headers.get("content-type")).toContain("text/html")
  }
)

test("with Node 20 and no micromamba, one line says what to install", async (context) => {
  const oldNode = await requireProgram(context, "node", "nodejs=20")
  const launch = exec(oldNode, ["launch.js", "start"], { cwd: copyOfProject(), env: { PATH: emptyFolder() } })

  await expect(launch).rejects.toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^keyflow: Node 20.*install Node 24.*\n$/)
  })
})

test("an example runs on a fresh build of changed sources, and its exit status is passed on", async () => {
  const cwd = copyOfProject()
  symlinkSync(join(root, "node_modules"), join(cwd, "node_modules"))
  await exec(process.execPath, ["launch.js", "build"], { cwd })
  const index = join(cwd, "src/index.ts")
  writeFileSync(index, `${readFileSync(index, "utf8")}export const status = 7\n`)
  writeFileSync(join(cwd, "examples/exit.ts"), `import { status } from "keyflow"\nprocess.exit(status)`)

  await expect(exec(process.execPath, ["launch.js", "example", "examples/exit.ts"], { cwd })).rejects.toMatchObject({
    code: 7
  })
})
