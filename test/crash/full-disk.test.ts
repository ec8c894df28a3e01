import { execFileSync, spawnSync } from "node:child_process"
import { mkdirSync } from "node:fs"
import { dirname, join } from "node:path"
import { describe, expect, test } from "vitest"
import { openGate } from "./support/fixtures.ts"
import { executions, pathsRun } from "./support/ledger.ts"
import { newPlace } from "./support/place.ts"
import { startWorker } from "./support/processes.ts"
import { until } from "./support/until.ts"

const size = 8 * 1024 * 1024

// The mount is in a namespace of the worker's own, so it goes when the worker does.
const onTmpfs = (folder) => [
  ..."unshare --user --map-root-user --mount sh -c".split(" "),
  `mount -t tmpfs -o size=${size} tmpfs "$0" && exec "$@"`,
  folder
]

const tmpfs = {
  name: "a full file system",
  cause: /disk is full/i,
  through: onTmpfs,
  fill: (worker, folder) =>
    expect(worker.call("write", join(folder, "filler"), size)).rejects.toMatchObject({ code: "ENOSPC" }),
  free: (worker, folder) => worker.call("remove", join(folder, "filler"))
}

const limit = (worker, bytes) => execFileSync("prlimit", [`--pid=${worker.pid}`, `--fsize=${bytes}:`])
const fileLimit = {
  name: "a limit on the size of files",
  cause: /disk/i,
  through: () => [],
  fill: (worker) => limit(worker, 4096),
  free: (worker) => limit(worker, "unlimited")
}

const mayMount = () => {
  using place = newPlace()
  const [command, ...rest] = onTmpfs(place.folder)
  return spawnSync(command, [...rest, "true"]).status === 0
}

describe.for(mayMount() ? [tmpfs, fileLimit] : [fileLimit])("$name", (disk) => {
  test("suspends a run with a clear error, and the same engine or a new one carries it on", async () => {
    using place = newPlace()
    const folder = dirname(place.address)
    mkdirSync(folder)
    await using worker = startWorker(disk.through(folder))
    await worker.call("open", place)

    for (const id of ["same", "new"]) {
      await worker.call("start", "bulky", id)
      await until("the node has begun", () => pathsRun(place, id).includes("hold"))
      await disk.fill(worker, folder)
      openGate(place, id)
      const refusal = { _tag: "StoreError", message: expect.stringMatching(disk.cause) }
      await expect(worker.call("settled", id)).rejects.toMatchObject(refusal)
      await expect(worker.call("start", "asking", `${id} and unstored`)).rejects.toMatchObject(refusal)
      expect(["pending", "running"]).toContain((await worker.call("get", id)).status)
      expect(pathsRun(place, id)).toEqual(["first", "hold"])

      if (id === "new") await worker.call("close")
      await disk.free(worker, folder)
      if (id === "new") await worker.call("open", place)
      await until("the run completes by itself", async () => (await worker.call("get", id)).status === "completed")
      expect((await worker.call("settled", id)).output).toEqual({ value: `${"x".repeat(500_000)} last` })
      expect(pathsRun(place, id).join(" ")).toMatch(/^first hold (hold )?last$/)
      expect(new Set(executions(place, id).map(({ key }) => key)).size).toBe(3)
      const types = (await worker.call("journal", id)).map(({ type }) => type)
      expect(types.filter((type) => ["failed", "recovering", "rollback", "escalated"].includes(type))).toEqual([])
    }
  })
})
