import { readdirSync } from "node:fs"
import { afterAll, describe, expect, it } from "vitest"
import { conceal, reveal } from "../../src/cli/passwords.ts"
import { commandLine, storeReminder } from "../../src/cli/shell.ts"
import { storeNamed } from "../../src/cli/store.ts"
import { imports, makeProject } from "./project.ts"

const url = "postgres://app:hunter2@127.0.0.1:1/runs"
const mistyped = [
  "postgress://app:hunter2@127.0.0.1:1/runs",
  "postgres:/app:hunter2@127.0.0.1:1/runs",
  "postgres//app:hunter2@127.0.0.1:1/runs",
  "postgresql:app:hunter2@127.0.0.1:1/runs",
  "jdbc:postgresql://127.0.0.1:1/runs?password=hunter2",
  "host=127.0.0.1 port=1 password=hunter2"
]

describe("an address with a password", () => {
  it.each([...mistyped, "app:hunter2@127.0.0.1:1/runs", `"${url}"`, "https://app:hunter2@127.0.0.1:1"])(
    "is not taken for a file: %s",
    (address) => {
      expect(() => storeNamed(address)).toThrow(/^(?!.*hunter2).*Name a SQLite file/)
    }
  )

  it.each([url, ...mistyped, "postgres://app:a@b/hunter2#c@127.0.0.1:1", "postgres://127.0.0.1:1?password=hunter2"])(
    "is kept from the parser: %s",
    (address) => {
      expect(conceal(address) + conceal(`--store=${address}`)).not.toContain("hunter2")
      expect(reveal(conceal(address))).toBe(address)
    }
  )

  it.each([`{"database":"${url}"}`, `"${url}"`, "http://me:pw@127.0.0.1:1", "report@2030-01-01T00:00:00Z"])(
    "is left alone in data: %s",
    (argument) => expect(conceal(argument)).toBe(argument)
  )

  it.each(["postgres.db", "postgres/runs.db", "C:\\me@work\\runs.db", "backups/2030-01-01T00:00@a.db"])(
    "is not seen in the file %s",
    (file) => expect(storeNamed(conceal(file))).toMatchObject({ kind: "sqlite", file })
  )

  it("is left out of a command to paste, where an address without one is kept", () => {
    expect(commandLine("show", ["r"], storeNamed(url))).toMatch(/ show r --store "\$KEYFLOW_STORE"$/)
    expect(storeReminder(storeNamed(url))).toEqual([expect.stringContaining("set KEYFLOW_STORE")])
    const open = storeNamed("postgres://app@127.0.0.1:1/runs?schema=a")
    expect(commandLine("show", ["r"], open)).toMatch(/ show r --store 'postgres:\/\/app@127.0.0.1:1\/runs\?schema=a'$/)
    expect(storeReminder(open)).toEqual([])
  })
})

describe.concurrent("a command", () => {
  const project = makeProject({ "idle.ts": `${imports}export default flow("idle").output()` })
  afterAll(project.remove)

  it.each([
    ["as its module", ["run", url], /There is no file postgres:\/\/…/],
    ["that it does not take", ["graph", "idle.ts", `--store=${url}`, url], /--store/],
    ["as a run's id", ["run", "idle.ts", "--id", url], /holds no password/],
    ["as the store to move", ["migrate-store", url, "runs.db"], /must be a SQLite file/]
  ])("does not repeat a URL %s", async (_, args, message) => {
    const { status, stdout, stderr } = await project.keyflow(...args, "--json")
    expect(stderr).toMatch(message)
    expect(stdout + stderr).not.toContain("hunter2")
    expect(status).toBe(2)
    expect(readdirSync(project.folder).toSorted()).toEqual(["idle.ts", "node_modules", "package.json"])
  })
})
