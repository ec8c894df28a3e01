// Map items are isolated: only `collect` leaves the body. Over `links: ReadonlyArray<string>`, a body that writes
// `title: string` with `collect: { titles: "title" }` adds `titles: ReadonlyArray<string>` and nothing else.
import type { ItemFailure } from "../../graph/error-info.ts"
import type * as Say from "../../graph/sentences.ts"
import type { BuilderAt } from "./builder.ts"
import type {
  Given,
  KeysOfAny,
  Name,
  Offer,
  Only,
  PropertyOf,
  ResultOf,
  IsNever,
  MayBeMissing,
  Always
} from "./inference.ts"
import type { ArmAt, ArmProblem, BodyOf, Built, Enter, Grouped, IsLost, StateOf, StatesOf } from "./nested.ts"
import type { Else, Who } from "./problem.ts"
import type { Bare, NamedReadProblem, Readable, Unknown } from "./reads.ts"
import type { NarrowedNamedRead } from "./rounds.ts"
import type { Change, Context, Current, Key, Lost, NameOf, State } from "./state.ts"
import type { NewKeyProblem } from "./writes.ts"

/** `Body` is inferred only to complete `collect`. */
export interface MapOptions<S extends State, Id, Over, As, Streams, Body> {
  /** The key of an array. */
  readonly over: Offer<S["context"]["known"]>
  /** A new key, which holds the item in the body. */
  readonly as: As
  /** The steps for one item. They can read every key from outside, and rewrite none. */
  readonly body: NoInfer<
    (
      each: BuilderAt<
        Enter<
          S,
          WithItem<S["context"], Over, As, Pending<S, Streams>>["context"],
          "isolated",
          Who<"Map", Id>,
          S["context"]["known"]
        >
      >
    ) => Built
  >
  /** `{ titles: "title" }` gathers each item's `title` into `titles`, in item order. `"title?"` allows gaps. */
  readonly collect?:
    | { readonly [into: string]: Name | NoInfer<Readable<StateOf<ResultOf<Body>>["context"]>> }
    | undefined
  /** How many items run at once: 5 by default. */
  readonly concurrency?: number | undefined
  /** Starts on each item while the node just before, which writes `over`, is still producing the rest. */
  readonly stream?: Streams
  /** With `"skip"`, a failed item is rolled back and left out of every array. */
  readonly onItemFailure?: "fail" | "skip" | undefined
  /** A new key that lists the skipped items with their errors. */
  readonly failuresInto?: Name | undefined
}

type Item<C extends Context, Over> = ElementOf<Current<C, Bare<Over>>>

type ElementOf<List> = 0 extends 1 & List ? List : List extends ReadonlyArray<infer Element> ? Element : never

/** The keys that the body cannot read, because the node before the map is still at work. */
type Pending<S extends State, Streams> = true extends Streams ? S["block"]["produced"] : never

interface WithItem<C extends Context, Over, As, Unfinished> {
  readonly context: Context<
    C["keys"] | (As extends unknown ? Key<As, Item<C, Over>> : never),
    ([Unfinished] extends [never] ? C["known"] : Exclude<C["known"], Unfinished>) | As,
    C["maybe"] | Exclude<As, Only<As>>,
    C["narrowed"],
    C["open"],
    C["refined"],
    C["wins"]
  >
}

type Collect<Options> = PropertyOf<Options, "collect">

/** The reads that `collect` makes of the body's keys. */
type Sources<Options> = Given<Collect<Options>, KeysOfAny<Collect<Options>>>

export type MapProblem<S extends State, Who extends string, Over extends string, As, Streams, Options> = Else<
  Else<
    StreamProblem<S, Who, Over, Streams>,
    OverProblem<S["context"], Who, Over> | NewKeyProblem<S["context"], Who, As>
  >,
  ArmProblem<
    S,
    Who,
    Options,
    ArmAt<Options, "body">,
    | NewKeyProblem<S["context"], Who, KeysOfAny<Collect<Options>> | Given<Options, "failuresInto">>
    | NamedReadProblem<BodyOf<Options>["context"], Who, Sources<Options>>
    | FailuresProblem<Who, Options>
  >
>

type StreamProblem<S extends State, Who extends string, Over extends string, Streams> = true extends Streams
  ? Over extends Exclude<S["context"]["known"], S["block"]["produced"]>
    ? ReturnType<typeof Say.nothingToStream<Who, Over>>
    : never
  : never

type OverProblem<C extends Context, Who extends string, Over extends string> = Over extends C["known"]
  ? [Current<C, Over>] extends [ReadonlyArray<unknown>]
    ? NamedReadProblem<C, Who, Over>
    : ReturnType<typeof Say.notAnArray<Who, Over>>
  : Unknown<C, Who, Over>

/** One conditional spread makes both options optional, and gives both or neither. */
type FailuresProblem<Who extends string, Options> = Options extends unknown
  ? IsNever<Given<Options, "failuresInto">> extends true
    ? never
    : [Given<Options, "onItemFailure">, "skip"] extends ["skip", Given<Options, "onItemFailure">]
      ? Twice<Who, Given<Options, "failuresInto"> & KeysOfAny<Collect<Options>>>
      : ReturnType<typeof Say.needsSkip<Who, "failuresInto">>
  : never

type Twice<Who extends string, Name> = Name extends string ? ReturnType<typeof Say.keyWrittenTwice<Who, Name>> : never

export type MapChange<S extends State, Id, Over, Options> =
  IsLost<Options, ArmAt<Options, "body">> extends true
    ? Lost<S, StatesOf<ArmAt<Options, "body">>>
    : Join<
        S["context"],
        Id,
        BodyOf<Options>,
        | Collected<BodyOf<Options>["context"], Collect<Options>, Current<S["context"], Over>>
        | Failures<Given<Options, "failuresInto">, Item<S["context"], Over>>,
        SurelyCollected<Collect<Options>> | (Only<PropertyOf<Options, "failuresInto">> & string),
        Options,
        NarrowedNamedRead<S["context"], Who<"Map", Id>, Over | Sources<Options>>
      >

interface Join<C extends Context, Id, Body extends State, Keys, Sure, Options, Relied> extends Change {
  readonly keys: Keys
  readonly known: NameOf<Keys>
  readonly maybe: C["maybe"] | Exclude<NameOf<Keys>, Sure>
  readonly refined: C["refined"]
  readonly wins: never
  readonly written: NameOf<Keys>
  readonly sure: Sure
  readonly relied: Relied | Body["block"]["relied"]
  readonly produced: never
  readonly parts: Grouped<Id, Body, true>["group"]
  readonly error: Always<PropertyOf<Options, "onItemFailure">, "skip"> extends true ? never : Body["outcome"]["error"]
  readonly services: Body["outcome"]["services"]
  readonly ends: never
}

/** The arrays are mutable if the `List` that they come from is, as the schemas of most libraries expect. */
type Collected<C extends Context, Collects, List, Into = KeysOfAny<Collects>> = Into extends unknown
  ? Gathered<C, Given<Collects, Into>> extends infer Value
    ? Key<Into, [List] extends [Array<unknown>] ? Array<Value> : ReadonlyArray<Value>>
    : never
  : never

type Gathered<C extends Context, From> = From extends `${infer Name}?` ? Current<C, Name> | undefined : Current<C, From>

type SurelyCollected<Collects, Into = KeysOfAny<Collects>> = Into extends unknown
  ? MayBeMissing<PropertyOf<Collects, Into>> extends true
    ? never
    : Into
  : never

type Failures<Name, Item> = Name extends string ? Key<Name, ReadonlyArray<ItemFailure<Item>>> : never
