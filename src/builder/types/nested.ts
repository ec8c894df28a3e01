// What containers share: how an arm or body starts, and how its last state is read back from the callback.
// For `{ a: (arm) => arm.node(x), b: (arm) => arm.end() }`, both arms have a state, and only `a` continues.
import type { ResultOf } from "./inference.ts"
import type { Context, Entry, NameOf, Place, State } from "./state.ts"

/** What an arm or body returns: its builder, or what `end` and `fail` give. */
export interface Built<out S extends State = State> {
  /** Carries the types; never set. */
  readonly "~state": S
}

/** An arm that has left. Nothing can follow it. */
export interface Left<out S extends State> extends Built<S> {
  /** Carries the types; never set. */
  readonly "~left": true
}

/** Only an `arm` may leave early. Whatever is inside an `isolated` block is isolated too. */
export type PlaceKind = "flow" | "arm" | "round" | "isolated"

export type Enter<
  S extends State,
  C extends Context,
  Kind extends PlaceKind,
  Who extends string,
  Outer = never
> = Entry<
  C,
  Inside<S["place"], Kind, Who, Outer, Kind extends "round" ? NameOf<C["narrowed"]> : never>["place"]
>["state"]

interface Inside<P extends Place, Kind, Who extends string, Outer, Looped> {
  readonly place: Place<
    P["kind"] extends "isolated" ? "isolated" : Kind,
    Who,
    P["outer"] | Outer,
    P["looped"] | Looped,
    never
  >
}

export type StateOf<Callback> = Last<ResultOf<Callback>>

export type Continuing<Callback> = Last<Exclude<ResultOf<Callback>, { readonly "~left": true }>>

type Last<Result> = 0 extends 1 & Result ? never : Result extends Built ? Result["~state"] : never

/** Whether the callbacks are not typed yet, or hold a mistake that hid what they write. */
export type IsLost<Options, Callback> = unknown extends Options
  ? true
  : true extends Unreadable<Callback>
    ? true
    : false

type Unreadable<Callback> = Callback extends (...input: never) => infer Result
  ? 0 extends 1 & Result
    ? true
    : Result extends Built
      ? string extends Result["~state"]["context"]["known"]
        ? true
        : false
      : true
  : true

export type Members<Arms> = Arms extends unknown ? Arms[keyof Arms] : never
