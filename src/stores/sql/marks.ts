import * as Effect from "effect/Effect"
import type { Query, Sql } from "./database.ts"
import { toName } from "./rows.ts"

export const advance = (query: Query, name: string, to: number): Sql<number | undefined> =>
  Effect.gen(function* () {
    const { indexed } = query.dialect
    // The insert comes first, since a row that is not there yet cannot be locked. Meeting one, it locks that.
    const added = yield* query(
      `INSERT INTO marks (name, value) VALUES (?, ?)
       ON CONFLICT (${indexed("name")}) DO UPDATE SET value = excluded.value WHERE false RETURNING 1`,
      [toName(name), to]
    )
    if (added.length > 0) return undefined
    const named = `${indexed("name")} = ${indexed("?")}`
    const [before] = yield* query<{ value: number }>(`SELECT value FROM marks WHERE ${named}`, [toName(name)])
    yield* query(`UPDATE marks SET value = ? WHERE ${named} AND value < ?`, [to, toName(name), to])
    return before?.value
  })
