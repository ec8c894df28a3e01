// What a builder knows at one point of a flow. After `flow("f", { input: { a: S.String } })` its context has
// the keys `Key<"a", string>`, the known names `"a"`, and nothing that may be absent.
//
// Every part is an interface over unions. The compiler resolves such arguments at once, so a state keeps no
// link to the one before it, and a long chain meets no depth limit.

export interface Key<out Name, out Value> {
  readonly name: Name
  readonly value: Value
}

export interface Context<
  out Keys = unknown,
  out Known = unknown,
  out Maybe = unknown,
  out Narrowed = unknown,
  out Open = unknown
> {
  /** A `Key` for each declared type. A name that several arms wrote has several. */
  readonly keys: Keys
  /** Their names, less those that a streaming map's producer has yet to write. */
  readonly known: Known
  /** The names that may be absent. */
  readonly maybe: Maybe
  /** A `Key` for each name that an enclosing branch narrowed. */
  readonly narrowed: Narrowed
  /** The names that may be written unread: a loop's `carry`, and the key of an `absent` arm. */
  readonly open: Open
}

/** What the steps of one flow, arm or body have done so far, at any depth. */
export interface Block<
  out Ids = unknown,
  out Written = unknown,
  out Sure = unknown,
  out Relied = unknown,
  out Produced = unknown
> {
  /** Of this block's own steps. */
  readonly ids: Ids
  readonly written: Written
  /** The names written on every path. */
  readonly sure: Sure
  /** A `Reliance` for each read that took a key as narrowed. */
  readonly relied: Relied
  /** The names that its last step wrote if that is a node, and otherwise `unknown`. */
  readonly produced: Produced
}

export interface Reliance<out Name = string, out Who = string> {
  readonly name: Name
  readonly who: Who
}

export interface Outcome<out E = unknown, out R = unknown, out Ends = unknown> {
  readonly error: E
  readonly services: R
  /** An `End` for each `arm.end()`. */
  readonly ends: Ends
}

export interface End<out Who = string, out At = Context> {
  readonly who: Who
  readonly context: At
}

/** Where a block stands. An `isolated` block is, at some depth, in a parallel arm or a map body. */
export interface Place<
  out Kind = unknown,
  out Who = string,
  out Outer = unknown,
  out Looped = unknown,
  out Start = unknown
> {
  readonly kind: Kind
  /** The container of the block, as a sentence names it. */
  readonly who: Who
  /** The names from outside the innermost map. */
  readonly outer: Outer
  /** The names that were narrowed when an enclosing loop began. */
  readonly looped: Looped
  /** The flow's id and input, at the top level. */
  readonly start: Start
}

export interface State<
  out C extends Context = Context,
  out B extends Block = Block,
  out O extends Outcome = Outcome,
  out P extends Place = Place
> {
  readonly context: C
  readonly block: B
  readonly outcome: O
  readonly place: P
}

/** What one step does. `maybe` is the whole new set; the rest are additions. */
export interface Change {
  readonly keys: unknown
  readonly known: unknown
  readonly maybe: unknown
  readonly written: unknown
  readonly sure: unknown
  readonly relied: unknown
  readonly error: unknown
  readonly services: unknown
  readonly ends: unknown
  /** Only a node narrows it. */
  readonly produced: unknown
}

/** The state after a step. A written key loses its narrowing, and must be read to be written again. */
export interface After<S extends State, Id, C extends Change> {
  readonly state: State<
    Context<
      S["context"]["keys"] | C["keys"],
      S["context"]["known"] | C["known"],
      C["maybe"],
      Without<S["context"]["narrowed"], C["written"]>,
      Exclude<S["context"]["open"], C["written"]>
    >,
    Block<
      S["block"]["ids"] | (string extends Id ? never : Id),
      S["block"]["written"] | C["written"],
      S["block"]["sure"] | C["sure"],
      S["block"]["relied"] | C["relied"],
      C["produced"]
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
export interface Entry<C extends Context, P extends Place> {
  readonly state: State<C, Block<never, never, never, never>, Outcome<never, never, never>, P>
}

/**
 * The compiler drops the arms and body of a call that it refuses, so what they wrote is not known. Making
 * every name known turns the later checks off, and the one mistake gets one error.
 */
export interface Lost<S extends State, Inner extends State> extends Change {
  readonly keys: never
  readonly known: string
  readonly maybe: S["context"]["maybe"]
  readonly written: never
  readonly sure: never
  readonly relied: never
  readonly error: Inner["outcome"]["error"]
  readonly services: Inner["outcome"]["services"]
  readonly ends: never
}

export type Without<Keys, Names> = Keys extends Key<Names, unknown> ? never : Keys

export type NameOf<Keys> = Keys extends Key<infer Name, unknown> ? Name : never

/** `Lookup<Key<"a", 1> | Key<"b", 2>, "a">` is `1`. The one operation whose cost grows with the context. */
export type Lookup<Keys, Name> =
  Extract<Keys, Key<Name, unknown>> extends infer Found
    ? [Found] extends [never]
      ? Unnamed<Keys>
      : ValueOf<Found>
    : never

/** The values of keys that were declared by a `Record<string, Schema>`. */
type Unnamed<Keys> = Keys extends Key<infer Name, infer Value> ? (string extends Name ? Value : never) : never

type ValueOf<Keys> = Keys extends Key<unknown, infer Value> ? Value : never

/** The type that a reader of the key gets here. */
export type Current<C extends Context, Name> =
  Name extends NameOf<C["narrowed"]> ? Lookup<C["narrowed"], Name> : Lookup<C["keys"], Name>
