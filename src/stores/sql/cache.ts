import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type { NodeCache } from "../../runtime/node/cache-store.ts"
import { type Bulk, distinctBy, overValues } from "./bulk.ts"
import type { Access } from "./group-commit.ts"
import { toName } from "./rows.ts"

const decode = Schema.decodeUnknownOption(Schema.fromJsonString(Schema.Record(Schema.String, Schema.String)))

const upsert = overValues(
  3,
  (values, { indexed }) => `INSERT INTO cache (key, expires_at, writes) VALUES ${values}
    ON CONFLICT (${indexed("key")}) DO UPDATE SET expires_at = excluded.expires_at, writes = excluded.writes`
)

const setAll: Bulk<readonly [key: string, expiresAt: number, writes: string], void> = distinctBy(
  ([key]) => key,
  (query, entries) =>
    Effect.as(
      upsert(query, entries.flat()),
      entries.map(() => undefined)
    )
)

export const sqlCache = ({ read, writeInBulk }: Access): NodeCache => ({
  get: (key) =>
    Clock.currentTimeMillis.pipe(
      Effect.flatMap((now) =>
        read((query) =>
          query<{ writes: string }>(
            `SELECT writes FROM cache WHERE ${query.dialect.indexed("key")} = ${query.dialect.indexed("?")} AND expires_at > ?`,
            [toName(key), now]
          )
        )
      ),
      Effect.match({
        onFailure: () => undefined,
        onSuccess: ([entry]) => entry && Option.getOrUndefined(decode(entry.writes))
      })
    ),
  set: (key, writes, expiresAt) => Effect.ignore(writeInBulk(setAll, [toName(key), expiresAt, JSON.stringify(writes)]))
})
