import * as SqliteClient from "@effect/sql-sqlite-node/SqliteClient"
import { Effect, Schema as S } from "effect"
import { SqlClient } from "effect/sql/SqlClient"
import { describe, expect, it } from "vitest"
import { run, type SomeNode } from "../../src/index.ts"
import { sqlClientQuery } from "../../src/tools/index.ts"
import { plainRow } from "../../src/tools/sql/query-node.ts"
import { alone } from "./support.ts"

/** The node's output or error, and how many rows there are once another has been added after it. */
const query = (node: SomeNode, input = {}) =>
  Effect.gen(function* () {
    const sql = yield* SqlClient
    yield* sql`CREATE TABLE t AS SELECT 1 AS n UNION SELECT 2 UNION SELECT 9007199254740993`
    const result = yield* Effect.catch((run as any)(alone(node), input) as Effect.Effect<any, any>, Effect.succeed)
    yield* sql`INSERT INTO t VALUES (0)`
    return { result, left: (yield* sql`SELECT 1 FROM t`).length }
  }).pipe(Effect.provide(SqliteClient.layer({ filename: ":memory:" })), Effect.runPromise)

describe("sqlClientQuery", () => {
  it("binds its reads, keeps big integers, and leaves the client able to write", async () => {
    const node = sqlClientQuery("q", {
      query: "SELECT n FROM t WHERE n > :least ORDER BY n DESC; -- end",
      reads: { least: S.Number }
    })
    expect(await query(node, { least: 1 })).toEqual({
      result: { rows: [{ n: "9007199254740993" }, { n: 2 }] },
      left: 4
    })
  })

  it.each([
    ["WITH x AS (SELECT 1) DELETE FROM t", "QueryFailed"],
    ["PRAGMA query_only = OFF", "NotAllowed"],
    ["WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r) SELECT i FROM r", "TooLarge"]
  ])("refuses %s", async (text, _tag) => {
    expect(await query(sqlClientQuery("q", { query: text }))).toMatchObject({
      result: { _tag, permanent: true },
      left: 4
    })
  })

  it("keeps a blob exact", async () => {
    const { result } = await query(sqlClientQuery("q", { query: "SELECT x'00ff' AS b" }))
    expect(result).toEqual({ rows: [{ b: { base64: "AP8=" } }] })
  })

  it("writes when allowed, unless the rows are too many", async () => {
    const settings = { query: "DELETE FROM t RETURNING n", write: true }
    expect((await query(sqlClientQuery("q", settings))).left).toBe(1)
    expect((await query(sqlClientQuery("q", { ...settings, maxRows: 2 }))).left).toBe(4)
  })

  it("gives an array of big integers as exact JSON text", () => {
    expect(plainRow({ ids: [1n, 9007199254740993n] })).toEqual({ ids: '[1,"9007199254740993"]' })
  })

  it("takes no SQL from input on a client that cannot be stopped", async () => {
    expect((await query(sqlClientQuery("q"), { query: "SELECT 1" })).result.message).toContain("use sqlQuery")
  })
})
