// What a builder knows at one point of a flow. After `flow("f", { input: { a: S.String } })` its context has
// the keys `Key<"a", string>`, the known names `"a"`, and nothing that may be absent.
//
// Every part is an interface over unions. The compiler resolves such arguments at once, so a state keeps no
// link to the one before it, and a long chain meets no depth limit. A condition on a whole state would walk
// every type in it, so rules look only at its names, or at its keys one at a time.
import type { Fits, Only, Unchecked, Vague, IsNever } from "./inference.ts"

/** A key and the type of its value, in a builder's state. */
export interface Key<out Name, out Value> {
  readonly name: Name
  readonly value: Value
}

/** The keys at one point of a flow, in a builder's state. */
export interface Context<
  out Keys = unknown,
  out Known = unknown,
  out Maybe = unknown,
  out Narrowed = unknown,
  out Open = unknown,
  out Refined = unknown,
  out Wins = unknown
> {
  /** A `Key` for each declared type. A name that several arms wrote has several. */
  readonly keys: Keys
  /** Their names, less those that a streaming map's producer has yet to write. */
  readonly known: Known
  /** The names that may be absent. */
  readonly maybe: Maybe
  /** A `Key` for each name that an enclosing branch narrowed. */
  readonly narrowed: Narrowed
  /** The names that may be written unread: a `carry`, and the key of an `absent` arm. */
  readonly open: Open
  /** A `Key` for each name that an earlier rewrite or branch left narrower. A loop's body does without them. */
  readonly refined: Refined
  /** For each arm of an earlier race, a `Key` from its `into` to a `Key` from the arm to its certain names. */
  readonly wins: Wins
}

/** What the steps of one flow, arm or body have done so far, at any depth, in a builder's state. */
export interface Block<
  out Ids = unknown,
  out Written = unknown,
  out Sure = unknown,
  out Relied = unknown,
  out Produced = unknown,
  out Parts = unknown
> {
  /** Of this block's own steps. */
  readonly ids: Ids
  readonly written: Written
  /** The names written on every path. */
  readonly sure: Sure
  /** A `Key` from each name that a read took as narrowed to who read it. */
  readonly relied: Relied
  /** The names that its last step is sure to declare as writes, if that is a node. */
  readonly produced: Produced
  /** A `Part` or a `Group` for each step, or `unknown` if they are not known. */
  readonly parts: Parts
}

/** How a flow can end, in a builder's state. */
export interface Outcome<out E = unknown, out R = unknown, out Ends = unknown> {
  readonly error: E
  readonly services: R
  /** An `End` for each `arm.end()`. */
  readonly ends: Ends
}

/** An `arm.end()` and the keys there, in a builder's state. */
export interface End<out Who = string, out At = Context> {
  readonly who: Who
  readonly context: At
}

/** Where a block stands, in a builder's state. An `isolated` one is, at some depth, in a parallel, race or map. */
export interface Nesting<
  out Kind = unknown,
  out Who = string,
  out Outer = unknown,
  out Looped = unknown,
  out Start = unknown,
  out Depth = string
> {
  readonly kind: Kind
  /** The container of the block, as a sentence names it. */
  readonly who: Who
  /** The names from outside the innermost map. */
  readonly outer: Outer
  /** The names that were narrowed when an enclosing loop began. */
  readonly looped: Looped
  /** The flow's `Head`, at the top level. */
  readonly start: Start
  /** A "/" for each container around it, which tells its builder from theirs. */
  readonly depth: Depth
}

/**
 * All that a builder knows of its steps. Name it to write a function over any builder, as in
 * `<S extends State>(builder: Builder<S>) => builder.node(audit)`.
 */
export interface State<
  out C extends Context = Context,
  out B extends Block = Block,
  out O extends Outcome = Outcome,
  out P extends Nesting = Nesting
> {
  readonly context: C
  readonly block: B
  readonly outcome: O
  readonly place: P
}

/** What one step does. `maybe` and `refined` are the whole new sets; the rest are additions. */
export interface Change {
  readonly keys: unknown
  readonly known: unknown
  readonly maybe: unknown
  readonly refined: unknown
  readonly wins: unknown
  readonly written: unknown
  readonly sure: unknown
  readonly relied: unknown
  readonly produced: unknown
  readonly parts: unknown
  readonly error: unknown
  readonly services: unknown
  readonly ends: unknown
}

/** The state after a step. A written key loses its narrowing, and must be read to be written again. */
export interface After<S extends State, Id, C extends Change> {
  readonly state: State<
    Context<
      S["context"]["keys"] | C["keys"],
      S["context"]["known"] | C["known"],
      C["maybe"],
      Without<S["context"]["narrowed"], C["written"]>,
      Exclude<S["context"]["open"], C["written"]>,
      C["refined"],
      Without<S["context"]["wins"], C["written"]> | C["wins"]
    >,
    Block<
      S["block"]["ids"] | Exclude<Id, Vague<Id>>,
      S["block"]["written"] | C["written"],
      S["block"]["sure"] | C["sure"],
      S["block"]["relied"] | C["relied"],
      C["produced"],
      S["block"]["parts"] | C["parts"]
    >,
    Outcome<
      S["outcome"]["error"] | C["error"],
      S["outcome"]["services"] | C["services"],
      S["outcome"]["ends"] | C["ends"]
    >,
    S["place"]
  >
}

/** The state at the start of a flow, arm or body. */
export interface Entry<C extends Context, P extends Nesting> {
  readonly state: State<C, Block<never, never, never, never, never, never>, Outcome<never, never, never>, P>
}

/**
 * The compiler drops the arms and body of a call that it refuses, so what they wrote is not known. Making
 * every name known turns the later checks off, and the one mistake gets one error.
 */
export interface Lost<S extends State, Inner extends State> extends Change {
  readonly keys: never
  readonly known: string
  readonly maybe: S["context"]["maybe"]
  readonly refined: never
  readonly wins: never
  readonly written: never
  readonly sure: never
  readonly relied: never
  readonly produced: never
  readonly parts: unknown
  readonly error: Inner["outcome"]["error"]
  readonly services: Inner["outcome"]["services"]
  readonly ends: never
}

export type Without<Keys, Names> = Keys extends Key<Names, unknown> ? never : Keys

export type NameOf<Keys> = Keys extends Key<infer Name, unknown> ? Name : never

export type ValueOf<Keys> = Keys extends Key<unknown, infer Value> ? Value : never

/** `Lookup<Key<"a", 1> | Key<"b", 2>, "a">` is `1`. The one operation whose cost grows with the context. */
export type Lookup<Keys, Name> =
  Extract<Keys, Key<Name, unknown>> extends infer Found
    ? [Found] extends [never]
      ? IsNever<Unnamed<Keys>> extends true
        ? Unchecked
        : ValueOf<Unnamed<Keys>>
      : ValueOf<Found>
    : never

/** The keys of a flow with `dynamicKeys` whose names are not known. */
type Unnamed<Keys> = Keys extends Key<infer Name, unknown> ? (string extends Name ? Keys : never) : never

/** The type that a key can have here, in any round of a loop. */
export type Allowed<C extends Context, Name> =
  Name extends NameOf<C["narrowed"]> ? Lookup<C["narrowed"], Name> : Lookup<C["keys"], Name>

/** The type that a reader of the key gets here. */
export type Current<C extends Context, Name> =
  Name extends NameOf<C["refined"]> ? Lookup<C["refined"], Name> : Allowed<C, Name>

/** A `Key` for the value, unless it is as wide as the declared type. */
export type Refinement<Name, Value, Declared> = Fits<Declared, Value, Name> extends true ? never : Key<Name, Value>

// The rest joins alternatives: the arms of a branch, or the candidates of a builder that was picked by a flag.

/** The keys that all these contexts together leave narrower than declared. */
export type JoinedRefined<Cs extends Context, Name = NameOf<Cs["refined"] | Cs["narrowed"]>> = Name extends unknown
  ? Refinement<Name, CurrentInEach<Cs, Name>, Lookup<Cs["keys"], Name>>
  : never

type CurrentInEach<Cs extends Context, Name> = Cs extends unknown
  ? Name extends Cs["known"]
    ? Current<Cs, Name>
    : never
  : never

/** The `Names` that some of `Each` lacks in one of its sets. */
export type Lacked<Each, Set extends keyof Each, Names> = Each extends unknown ? Exclude<Names, Each[Set]> : never

/** The names that all of `Each` have in one of their sets. */
export type InAll<Each, Set extends keyof Each> = Exclude<Each[Set], Lacked<Each, Set, Each[Set]>>

/** One state for the candidates of a builder. Where they have the same names, their union serves as it is. */
export type Joined<S extends State> = IsNever<Only<NamesIn<S>>> extends true ? Candidates<S>["state"] : S

type NamesIn<S extends State> = S extends unknown ? NameSets<S>["all"] : never

interface NameSets<S extends State> {
  readonly all: Exactly<
    S["context"]["known"],
    S["context"]["maybe"],
    S["block"]["sure"],
    S["block"]["written"],
    S["block"]["produced"],
    NameOf<S["context"]["refined"]>
  >
}

interface Exactly<in out A, in out B, in out C, in out D, in out E, in out F> {
  readonly same: (sets: [A, B, C, D, E, F]) => [A, B, C, D, E, F]
}

interface Candidates<S extends State> {
  readonly state: State<
    Context<
      S["context"]["keys"],
      S["context"]["known"],
      S["context"]["maybe"] | Lacked<S["context"], "known", S["context"]["known"]>,
      Without<S["context"]["narrowed"], S["block"]["written"]>,
      InAll<S["context"], "open">,
      JoinedRefined<S["context"]>,
      InAll<S["context"], "wins">
    >,
    Block<
      S["block"]["ids"],
      S["block"]["written"],
      InAll<S["block"], "sure">,
      S["block"]["relied"],
      InAll<S["block"], "produced">,
      S["block"]["parts"]
    >,
    Outcome<S["outcome"]["error"], S["outcome"]["services"], S["outcome"]["ends"]>,
    S["place"]
  >
}
