import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type { NodeCache } from "../../runtime/node/cache-store.ts"
import type { Access } from "./group-commit.ts"
import { toName } from "./rows.ts"

const decode = Schema.decodeUnknownOption(Schema.fromJsonString(Schema.Record(Schema.String, Schema.String)))

export const sqlCache = ({ read, write }: Access): NodeCache => ({
  get: (key) =>
    Clock.currentTimeMillis.pipe(
      Effect.flatMap((now) =>
        read((query) =>
          query<{ writes: string }>("SELECT writes FROM cache WHERE key = ? AND expires_at > ?", [toName(key), now])
        )
      ),
      Effect.match({
        onFailure: () => undefined,
        onSuccess: ([entry]) => entry && Option.getOrUndefined(decode(entry.writes))
      })
    ),
  set: (key, writes, expiresAt) =>
    Effect.ignore(
      write((query) =>
        query(
          `INSERT INTO cache (key, expires_at, writes) VALUES (?, ?, ?)
           ON CONFLICT (key) DO UPDATE SET expires_at = excluded.expires_at, writes = excluded.writes`,
          [toName(key), expiresAt, JSON.stringify(writes)]
        )
      )
    )
})
