import { existsSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs"
import { delimiter, dirname, join } from "node:path"
import { expect, test } from "vitest"
import { requireProgram } from "../support/programs.ts"
import { copyOfProject, emptyFolder, exec, root } from "./project.ts"

test(
  "under Node 20, npm start sets up a fresh clone and reads paths from the caller's folder",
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
    expect((await start()).stderr).not.toContain("keyflow: ")
    expect(builtAt()).toBe(first)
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
