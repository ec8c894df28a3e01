// What containers share: how an arm or body starts, and how its last state is read back from the callback.
// For `{ a: (arm) => arm.node(x), b: (arm) => arm.end() }`, both arms have a state, and only `a` continues.
import type * as Say from "../../graph/sentences.ts"
import type { Label } from "./cases.ts"
import type { Given, PropertyOf, ResultOf, IsNever, MayBeMissing } from "./inference.ts"
import type { Group } from "./parts.ts"
import type { Else, IdProblem, Mistake, VagueProblem } from "./problem.ts"
import type { Context, Entry, Joined, NameOf, Nesting, State } from "./state.ts"

/** What an arm or body returns: its builder, or what `end` and `fail` give. */
export interface Built<out S extends State = State> {
  /** Carries the types; never set. */
  readonly "~state": S
}

/** An arm that has left, by `end` or `fail`. Nothing can follow it. */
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
  Within<S["place"], Kind, Who, Outer, Kind extends "round" ? NameOf<C["narrowed"]> : never>["place"]
>["state"]

interface Within<P extends Nesting, Kind, Who extends string, Outer, Looped> {
  readonly place: Nesting<
    P["kind"] extends "isolated" ? "isolated" : Kind,
    Who,
    P["outer"] | Outer,
    P["looped"] | Looped,
    never,
    `${P["depth"]}/`
  >
}

/** An arm or a body: its name, the option that gives it, what its callback returns, and whether it may be left out. */
export interface Arm<out Name = string, out Option = string, out Result = unknown, out Unsure = boolean> {
  readonly name: Name
  readonly option: Option
  readonly result: Result
  readonly unsure: Unsure
}

type ArmOf<Name, Option, Callback> =
  IsNever<Exclude<Callback, undefined>> extends true ? never : Returning<Name, Option, Callback>["arm"]

interface Returning<Name, Option, Callback> {
  readonly arm: Arm<Name, Option, ResultOf<Callback>, MayBeMissing<Callback> extends true ? true : false>
}

/** The members of `arms`. */
export type ArmsIn<Arms, Name = Arms extends unknown ? keyof Arms : never> = Name extends string | number
  ? ArmOf<Label<Name>, `arms.${Name}`, PropertyOf<Arms, Name>>
  : never

export type ArmsOf<Options> = ArmsIn<Given<Options, "arms">>

/** The one arm that an option such as `body` gives. */
export type ArmAt<Options, Option> = ArmOf<Option, Option, PropertyOf<Options, Option>>

export type StateOf<Result> = 0 extends 1 & Result ? never : Result extends Built ? Result["~state"] : never

/** The state of each candidate of each arm. */
export type StatesOf<A extends Arm> = A extends unknown ? StateOf<A["result"]> : never

export type Continuing<A extends Arm> = A extends unknown
  ? StateOf<Exclude<A["result"], { readonly "~left": true }>>
  : never

export type BodyOf<Options> = Joined<StatesOf<ArmAt<Options, "body">>>

export type GroupsOf<A extends Arm> = A extends unknown ? Grouped<A["name"], StatesOf<A>, false>["group"] : never

export interface Grouped<Id, Inner extends State, Repeats> {
  readonly group: Group<Id, Inner["block"]["parts"], Repeats>
}

/** Whether the callbacks are not typed yet, or hold a mistake that hid what they write. */
export type IsLost<Options, A extends Arm> = unknown extends Options ? true : true extends Unreadable<A> ? true : false

type Unreadable<A extends Arm> = A extends unknown
  ? 0 extends 1 & A["result"]
    ? true
    : [A["result"]] extends [Built]
      ? string extends StatesOf<A>["context"]["known"]
        ? true
        : false
      : true
  : never

/** Each callback must return its own builder. If they all do and can be read, the container's other rules apply. */
export type ArmProblem<S extends State, Who extends string, Options, A extends Arm, Problem> = Else<
  A extends unknown ? (0 extends 1 & A["result"] ? never : Returns<S, Who, A["option"], A["result"]>) : never,
  IsLost<Options, A> extends true ? never : Problem
>

type Returns<S extends State, Who extends string, Option extends string, Result> =
  Result extends Mistake<infer Sentence>
    ? Sentence
    : StateOf<Result>["place"]["depth"] extends infer Depth
      ? [Depth, `${S["place"]["depth"]}/`] extends [`${S["place"]["depth"]}/`, Depth]
        ? never
        : ReturnType<typeof Say.unreturnedBuilder<Who, Option>>
      : never

/** The names of a parallel's or a race's arms are ids. */
export type ArmNameProblem<Who extends string, A extends Arm> = VagueProblem<Who, A["name"]> | IdProblem<A["name"]>
