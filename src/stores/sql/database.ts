// All that the SQL store needs from a particular database.
import type * as Effect from "effect/Effect"
import type { SqlError } from "effect/sql/SqlError"
import type { StoreError } from "../../engine/store.ts"

export type Parameter = string | number | null

export type Sql<A> = Effect.Effect<A, SqlError | StoreError>

/** Runs one statement, with a `?` for each parameter. The same text is prepared only once. */
export type Query = <Row = never>(text: string, parameters?: ReadonlyArray<Parameter>) => Sql<ReadonlyArray<Row>>

/** Does some work on one connection. While the database is locked, the work is tried again from its start. */
export type Session = <A>(work: (query: Query) => Sql<A>) => Effect.Effect<A, StoreError>

export interface Database {
  /** Outside a transaction. */
  readonly read: Session
  /** In one transaction, which is synced before it succeeds. */
  readonly transact: Session
  /** Ends a SELECT whose rows must not change before the transaction does. */
  readonly forUpdate: string
  /** Returns the space of deleted rows to the system. */
  readonly shrink: Effect.Effect<void, StoreError>
}

/** One owner's sign of life, and its view of the others'. */
export interface Liveness {
  readonly owner: string
  /** Runs in every transaction that gives this owner a run. It is alive from then until its scope closes. */
  readonly hold: Sql<void>
  /** False only when that is certain. */
  readonly isAlive: (owner: string) => Sql<boolean>
  /** Removes what a dead owner has left outside the database. */
  readonly clear: (owner: string) => Sql<void>
}
