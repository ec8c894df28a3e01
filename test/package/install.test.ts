import { cpSync, existsSync, readdirSync, symlinkSync, writeFileSync } from "node:fs"
import { delimiter, dirname, join } from "node:path"
import { pathToFileURL } from "node:url"
import { expect, test } from "vitest"
import { requireProgram } from "../support/programs.ts"
import { copyOfProject, emptyFolder, exec, root } from "./project.ts"

const install = (spec: string, cwd: string, env = {}) => {
  // Without a package.json, npm would install into the nearest parent folder that has one.
  writeFileSync(join(cwd, "package.json"), JSON.stringify({ type: "module" }))
  return exec("npm", ["install", "--prefer-offline", "--no-audit", "--no-fund", spec], { cwd, env })
}

async function expectWorkingPackage(cwd: string) {
  cpSync(join(import.meta.dirname, "fixtures"), cwd, { recursive: true })

  const library = await exec(process.execPath, ["use.ts"], { cwd })
  expect(JSON.parse(library.stdout)).toEqual({ greeting: "Hello, world", testing: true })

  const keyflow = join(cwd, "node_modules/.bin/keyflow")
  const command = await exec(keyflow, ["run", "greet.ts", "--input", '{"name":"world"}', "--json"], { cwd })
  expect(JSON.parse(command.stdout)).toMatchObject({ status: "completed", output: { greeting: "Hello, world" } })
}

test("one install of the tarball gives the library, its types and the command", { timeout: 300_000 }, async () => {
  const project = copyOfProject()
  symlinkSync(join(root, "node_modules"), join(project, "node_modules"))
  const [{ filename }] = JSON.parse((await exec("npm", ["pack", "--json"], { cwd: project })).stdout)
  const cwd = emptyFolder()
  await install(join(project, filename), cwd)

  await expectWorkingPackage(cwd)
  expect(readdirSync(join(cwd, "node_modules/keyflow"))).not.toContain("test")
  expect(existsSync(join(cwd, "node_modules/keyflow/LICENSE"))).toBe(true)

  writeFileSync(
    join(cwd, "mistake.ts"),
    `import { greet } from "./greet.ts"
    import { runPromise } from "keyflow"
    export const count: number = (await runPromise(greet, { name: "world" })).greeting`
  )
  for (const compiler of ["typescript", "typescript-5"]) {
    const tsc = join(root, "node_modules", compiler, "bin/tsc")
    const flags = ["--strict", "--noEmit", "--skipLibCheck", "--allowImportingTsExtensions", "--module", "nodenext"]
    const { stdout } = await exec(process.execPath, [tsc, ...flags, "use.ts", "mistake.ts"], { cwd }).catch(
      (error) => error
    )
    expect(stdout.trim()).toMatch(/^mistake\.ts.*Type 'string' is not assignable to type 'number'\.$/)
  }

  const loaded: Array<string> = JSON.parse((await exec(process.execPath, ["loaded.js"], { cwd })).stdout)
  const packages = loaded.flatMap((url) => /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(url)?.[1] ?? [])
  expect(packages).toEqual(expect.arrayContaining(["keyflow", "effect"]))
  expect(packages.filter((name) => /opentelemetry|sql|^pg$|^ai$|^@ai-sdk|platform-node/.test(name))).toEqual([])
  expect(
    loaded.filter((url) => /^node:(sqlite|http2?|https)$|\/dist\/(sql|ai|server|telemetry)\/|HttpServer/.test(url))
  ).toEqual([])
})

test("one install of a git URL builds the package, even under Node 20", { timeout: 300_000 }, async (context) => {
  const oldNode = await requireProgram(context, "node", "nodejs=20")
  const project = copyOfProject()
  const git = (...args: Array<string>) => exec("git", args, { cwd: project })
  await git("init")
  await git("add", ".")
  await git(
    "-c",
    "user.name=test",
    "-c",
    "user.email=test@example.com",
    "-c",
    "commit.gpgsign=false",
    "commit",
    "-m",
    "Test"
  )
  const cwd = emptyFolder()
  await install(`git+${pathToFileURL(project).href}`, cwd, { PATH: dirname(oldNode) + delimiter + process.env.PATH })

  await expectWorkingPackage(cwd)
})
