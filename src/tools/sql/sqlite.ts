import { fork } from "node:child_process"
import { existsSync } from "node:fs"
import { availableParallelism } from "node:os"
import { extname } from "node:path"
import * as Effect from "effect/Effect"
import * as Semaphore from "effect/Semaphore"
import type { Schemas } from "../../builder/types/fields.ts"
import { QueryFailed, ToolNotSet } from "../errors.ts"
import { type Setting, settingOf } from "../setting.ts"
import { attempt } from "../tool.ts"
import { inTime, queryNode, type QuerySettings, type QueryTool, tooLarge } from "./query-node.ts"
import type { Reply, Request } from "./sqlite-process.ts"
import { statementOf } from "./statement.ts"

export interface SqliteSettings<Query, Reads, Columns> extends QuerySettings<Query, Reads, Columns> {
  /** The path of an SQLite file. */
  readonly database: Setting
}

const program = new URL(`sqlite-process${extname(import.meta.filename)}`, import.meta.url)

/** A map over a thousand items must not start a thousand processes. */
const processes = Semaphore.makeUnsafe(Math.max(4, availableParallelism()))

const ask = (request: Request): Effect.Effect<Reply> =>
  Effect.acquireUseRelease(
    Effect.sync(() =>
      fork(program, {
        execArgv: [],
        env: { ...process.env, NODE_OPTIONS: "" },
        serialization: "advanced",
        stdio: "ignore"
      })
    ),
    (child) =>
      Effect.callback<Reply>((resume) => {
        child.once("message", (reply: Reply) => resume(Effect.succeed(reply)))
        child.on("error", ({ message }) => resume(Effect.succeed({ fault: message, busy: true })))
        child.once("close", () =>
          resume(Effect.succeed({ fault: "its process ended, perhaps for want of memory.", busy: false }))
        )
        child.send(request)
      }),
    (child) => Effect.sync(() => child.kill("SIGKILL"))
  )

/**
 * Makes a node that queries an SQLite file, read-only by default. Give it a `query` with `reads` for its parameters,
 * or leave both out to let a model write the SQL.
 *
 * @example
 * sqlQuery("sales", {
 *   database: "shop.db",
 *   query: "SELECT region, sum(total) AS total FROM sales WHERE month = :month GROUP BY region",
 *   reads: { month: Schema.String },
 *   columns: { region: Schema.String, total: Schema.Number }
 * })
 */
export const sqlQuery = <
  Id extends string,
  Query extends string | undefined = undefined,
  Reads extends Schemas = {},
  Columns extends Schemas | undefined = undefined
>(
  id: Id,
  settings: SqliteSettings<Query, Reads, Columns>
): QueryTool<Id, Query, Reads, Columns> =>
  queryNode<Id, Query, Reads, Columns, never>(
    id,
    settings,
    Effect.fnUntraced(function* (query, parameters, limits) {
      const { parts, values } = yield* attempt(() => statementOf(query, parameters, { ...limits, sqlite: true }))
      const file = yield* attempt(() => settingOf("database", settings.database))
      if (!existsSync(file)) return yield* new ToolNotSet({ message: `The setting "database" names no file.` })
      const request = { ...limits, parent: process.pid, file, query: parts.join("? "), values }
      const reply = yield* inTime(ask(request), limits).pipe(processes.withPermits(1))
      if ("rows" in reply) return reply.rows
      if ("over" in reply) return yield* tooLarge(limits, reply.over)
      return yield* new QueryFailed({ message: `The query failed: ${reply.fault}`, permanent: !reply.busy })
    })
  )
