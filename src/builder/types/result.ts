// What `run` or a fallback gives back: its writes plainly, as a promise, or as an Effect. For
// `Effect<{ n: number }, Oops, Db>` the produced value is `{ n: number }`, the error `Oops` and the service `Db`.
import type * as Effect from "effect/Effect"
import type * as Stream from "effect/Stream"
import type { Use, UsesOf } from "./fields.ts"
import type { Name as Text } from "./inference.ts"

/** The writes, however they are delivered. A node that need write nothing may return nothing. */
export type Returned<Writes> = Delivered<
  keyof Writes extends never ? Literals | Nothing : Lenient<Writes> | ({} extends Writes ? void : never)
>

type Delivered<Value> = Value | PromiseLike<Value> | Effect.Effect<Value, unknown, unknown>

type Nothing = {} | null | void

type Lenient<Writes> = {
  [Name in keyof Writes]: Writes[Name] | Producing<Writes[Name]> | ({} extends Pick<Writes, Name> ? undefined : never)
}

/** An array may be given an element at a time. */
type Producing<Value> =
  Value extends ReadonlyArray<infer Item> ? AsyncIterable<Item> | Stream.Stream<Item, unknown, unknown> : never

/**
 * A callback without parameters is typed before the `writes` beside it, as if there were none, and would widen
 * `{ kind: "news" }` to `{ kind: string }`. This asks for literals and tuples at any depth. Numbers are left out,
 * because asking for them breaks `reduce(add, 0)`.
 */
interface Literals {
  readonly [name: string]: Literal
}

type Literal = Text | boolean | Literals | [] | Array<Literal>

export type Produced<Result> = Result extends Effect.Effect<infer Value, unknown, unknown> ? Value : Awaited<Result>

export type ErrorOf<Result> = 0 extends 1 & Result
  ? never
  : Effect.Error<Result> | Stream.Error<StreamsIn<Produced<Result>>>

export type ServicesOf<Result> = 0 extends 1 & Result
  ? never
  : Effect.Services<Result> | Stream.Services<StreamsIn<Produced<Result>>>

/** The Streams among a result's writes, whose errors and services are the node's too. */
type StreamsIn<Value> = 0 extends 1 & Value ? never : Value extends object ? StreamAt<Value, keyof Value> : never

type StreamAt<Value, Name extends keyof Value> = Name extends unknown
  ? 0 extends 1 & Value[Name]
    ? never
    : Extract<Value[Name], Stream.Stream<unknown, unknown, unknown>>
  : never

/** The required writes that some result lacks. */
export type Unreturned<Writes, Result> = 0 extends 1 & Produced<Result>
  ? never
  : Lacking<UsesOf<Writes>, Produced<Result>>

type Lacking<Write, Value> =
  Write extends Use<string, unknown, false>
    ? Value extends { readonly [_ in Write["name"]]: unknown }
      ? never
      : Write["name"]
    : never

/** The writes that some result gives another type. */
export type Misreturned<Writes, Result> = 0 extends 1 & Produced<Result>
  ? never
  : Unfitting<Lenient<Writes>, Produced<Result>>

type Unfitting<Writes, Value, Name = keyof Writes> = Value extends unknown
  ? Name extends keyof Value & keyof Writes
    ? [Value[Name]] extends [Writes[Name]]
      ? never
      : Name
    : never
  : never
