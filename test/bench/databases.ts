// An empty store for each contestant, and what it holds afterwards.
import { existsSync, mkdtempSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { DatabaseSync } from "node:sqlite"

export function sqliteFile(scratch) {
  const location = join(mkdtempSync(join(scratch, "sqlite-")), "runs.db")
  const bytes = () => {
    const database = new DatabaseSync(location, { readOnly: true, timeout: 10_000 })
    const pragma = (name) => database.prepare(`PRAGMA ${name}`).get()[name]
    const used = (pragma("page_count") - pragma("freelist_count")) * pragma("page_size")
    database.close()
    return used
  }
  return { location, bytes }
}

export async function postgresDatabase(server) {
  const location = await server.newDatabase()
  const size = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables"
  return { location, bytes: async () => Number(await server.sql(size, location)) }
}

/** The CPU time, in milliseconds, that the server's processes have used, living or ended. Only Linux tells. */
export async function serverCpuMillis(server) {
  if (!existsSync("/proc/self/stat")) return NaN
  const pids = await server.sql(`SELECT split_part(pg_read_file('postmaster.pid'), chr(10), 1)::int
    UNION SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()`)
  const ticks = pids.split("\n").flatMap((pid) => {
    try {
      // User and system time, of the process and of the children that it has waited for.
      return readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ").slice(11, 15)
    } catch {
      // It has ended, so its parent has its time.
      return []
    }
  })
  return 10 * ticks.reduce((sum, each) => sum + Number(each), 0)
}
