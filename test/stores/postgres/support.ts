import { afterAll, beforeEach } from "vitest"
import { startPostgres } from "../../support/postgres.ts"

/** One server for the tests of a file, there from the first test on. */
export function sharedServer(settings = {}) {
  let starting: ReturnType<typeof startPostgres> | undefined
  let schemas = 0
  const shared = {
    server: undefined as Awaited<ReturnType<typeof startPostgres>>,
    /** The URL of a store that does not exist yet. */
    newStore: () => `${shared.server.url}?schema=store${++schemas}`
  }
  beforeEach(async (test) => {
    // If that fails, each test tries for itself, and so is skipped for itself.
    shared.server = await (starting ??= startPostgres(test, settings)).catch(
      () => (starting = startPostgres(test, settings))
    )
  })
  afterAll(() => shared.server?.[Symbol.asyncDispose]())
  return shared
}
