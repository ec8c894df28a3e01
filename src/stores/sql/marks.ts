import * as Effect from "effect/Effect"
import type { Query, Sql } from "./database.ts"
import { toName } from "./rows.ts"

export const advance = (query: Query, forUpdate: string, name: string, to: number): Sql<number | undefined> =>
  Effect.gen(function* () {
    const [before] = yield* query<{ value: number }>(`SELECT value FROM marks WHERE name = ? ${forUpdate}`, [
      toName(name)
    ])
    yield* query(
      "INSERT INTO marks (name, value) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value WHERE marks.value < excluded.value",
      [toName(name), to]
    )
    return before?.value
  })
