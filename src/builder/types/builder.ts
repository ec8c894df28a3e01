// The builder as its users see it. `steps.ts` has the signatures of its methods.
import type { Labels } from "../../graph/graph.ts"
import type * as Say from "../../graph/sentences.ts"
import type { KeysOf, OptionalNames, SchemaUses } from "./fields.ts"
import type { IfGeneric, KeysOfAny, Capture, Given } from "./inference.ts"
import type { Built } from "./nested.ts"
import type { SomeNode } from "./node.ts"
import type { Head } from "./output.ts"
import type { Checked, Else, IdProblem, Mistake, OneOf, NameProblem, Who } from "./problem.ts"
import type { EncodedOf, FormsOf, Inputs, Schemas, Values } from "./schemas.ts"
import type { UnsureProblem } from "./settings.ts"
import type { Block, Context, Current, Entry, Key, Outcome, Nesting, State } from "./state.ts"
import type {
  AddBranch,
  AddLoop,
  AddMap,
  AddNode,
  AddParallel,
  AddRace,
  EndHere,
  FailHere,
  NodeProblem,
  Now,
  Output,
  WithNode
} from "./steps.ts"
import type { NewKeyProblem } from "./writes.ts"

/**
 * A flow, arm or body under construction. It is immutable: each method gives a new builder. Name it to write a
 * function that adds reusable nodes to any builder; its contracts are checked where it is called.
 *
 * @example
 * const audited = <S extends State>(builder: Builder<S>) => builder.node(audit).node(notify)
 */
export interface Builder<in out S extends State> extends Built<S> {
  /**
   * Adds a node: a reusable one, a flow as a subflow, or with an id and options one that is used only here.
   *
   * @example
   * builder.node(count).node("judge", {
   *   reads: ["words"],
   *   writes: { long: z.boolean() },
   *   run: ({ words }) => ({ long: words > 200 })
   * })
   */
  readonly node: Method<S, AddNode, AddNodeLater>

  /**
   * Runs exactly one arm, picked by the value of a key (`on`) or by a function (`choose`). Each value needs an arm, or
   * there is an `otherwise`. An arm sees the key narrowed to its value.
   *
   * @example
   * builder.branch("route", {
   *   on: "order.status",
   *   arms: { paid: (arm) => arm.node(ship), open: (arm) => arm.end() },
   *   otherwise: (arm) => arm.fail("The order is void.")
   * })
   */
  readonly branch: Method<S, AddBranch>

  /**
   * Runs every arm at once, and joins what they write. Only one arm may write a key, unless `partition` names it.
   *
   * @example
   * builder.parallel("ask", {
   *   arms: { north: (arm) => arm.node(quoteNorth), south: (arm) => arm.node(quoteSouth) },
   *   partition: ["price"]
   * })
   */
  readonly parallel: Method<S, AddParallel>

  /**
   * Runs every arm at once, and keeps the first to complete. The others are interrupted, their waits closed and their
   * steps undone. A key that only some arms write may be absent, except in a branch on `into`.
   *
   * @example
   * builder
   *   .race("first", { arms: { paid: (arm) => arm.node(paid), late: (arm) => arm.node(deadline) }, into: "outcome" })
   *   .branch("next", { on: "outcome", arms: { paid: (arm) => arm.node(ship), late: (arm) => arm } })
   */
  readonly race: Method<S, AddRace>

  /**
   * Runs the body for each item of an array, several at once. Only what `collect` names leaves the body.
   *
   * @example
   * builder.map("visit", { over: "links", as: "link", body: (each) => each.node(fetchTitle), collect: { titles: "title" } })
   */
  readonly map: Method<S, AddMap>

  /**
   * Repeats the body until it writes `true` to the key `until`, at most `max` times. The last round's keys stay.
   *
   * @example
   * builder.loop("polish", {
   *   body: (round) => round.node(draft).node(review),
   *   carry: { feedback: z.string() },
   *   until: "approved",
   *   max: 3,
   *   onLimit: "continue"
   * })
   */
  readonly loop: Method<S, AddLoop>

  /**
   * Names the flow's output, with `"key?"` for a key that may be absent, and gives the flow.
   *
   * @example
   * const digest = builder.output("summary", "tags?")
   */
  readonly output: Method<
    S,
    S["place"]["kind"] extends "flow"
      ? Output
      : Mistake<`${S["place"]["who"]} has no output of its own. Only a flow does.`>
  >

  /**
   * In a branch arm: finishes the flow here. The output must be written by now.
   *
   * @example
   * builder.branch("triage", { on: "spam", arms: { true: (arm) => arm.end(), false: (arm) => arm } })
   */
  readonly end: Exit<S, EndHere>

  /**
   * In a branch arm: fails the flow here with `Rejected`, which undoes the steps that have a `compensate`.
   *
   * @example
   * builder.branch("found", { on: "user", arms: { null: (arm) => arm.fail("No such user.") }, otherwise: (arm) => arm })
   */
  readonly fail: Exit<S, FailHere>
}

/**
 * A builder whose keys the compiler does not follow, as with `dynamicKeys`. Use it as the type of a variable that a
 * loop or an `if` adds steps to. The contracts between them are checked when the flow is built.
 *
 * @example
 * let checks: DynamicBuilder<{ text: string }> = flow("checks", { input: { text: z.string() }, dynamicKeys: true })
 * for (const rule of rules) checks = checks.node(rule)
 */
export interface DynamicBuilder<Input = {}, E = never, R = never> extends Builder<DynamicState<Input, E, R>> {}

type DynamicState<Input, E, R> = State<
  Context<Key<string, unknown>, string, string, never, string, Key<string, unknown>>,
  Block<string, string, string, unknown, string>,
  Outcome<E, R>,
  Nesting<"flow", string, never, never, Head<string, Input>, "">
>

/** The builder that each method gives. `Keys` is there for an editor's hover, which shows it first. */
export interface BuilderOf<out _Keys, in out S extends State> extends Builder<S> {}

export type BuilderAt<S extends State> = Showing<S, S["context"]>["builder"]

interface Showing<S extends State, C extends Context> {
  readonly builder: BuilderOf<
    { [Name in C["known"] & string]: Current<C, Name> | (Name extends C["maybe"] ? undefined : never) },
    S
  >
}

/** In a function over any builder, the compiler knows no keys, and can only put off the check of a reusable node. */
type Method<S extends State, Known, Generic = Mistake<ReturnType<typeof Say.genericBuilder>>> = {
  yes: Generic
  no: Known
}[IfGeneric<S["place"]["kind"]>]

type Exit<S extends State, Known> = Method<
  S,
  S["place"]["kind"] extends "arm" ? Known : Mistake<ReturnType<typeof Say.misplacedExit<S["place"]["who"]>>>
>

export interface AddNodeLater {
  <B, N extends SomeNode>(this: B, node: N): Extended<B, N>
  (id: Mistake<ReturnType<typeof Say.genericBuilder>>, options: unknown): never
}

/** A builder with one more node, or the sentence that says why not. Until `B` is known, it takes further nodes. */
export type Extended<B, N extends SomeNode> = {
  yes: GenericBuilder
  no: B extends Built ? Extension<Now<B>, N> : B
}[IfGeneric<B extends Built ? B["~state"]["place"]["kind"] : never>]

type GenericBuilder = {
  readonly [Name in Exclude<keyof Builder<State>, keyof Built>]: Name extends "node"
    ? AddNodeLater
    : Mistake<ReturnType<typeof Say.genericBuilder>>
}

type Extension<
  S extends State,
  N extends SomeNode,
  Problem = Else<IdProblem<N["id"], S["block"]["ids"]>, NodeProblem<S, N>>
> = [Problem] extends [never] ? WithNode<S, N> : Refused<OneOf<Problem>>

type Refused<Sentence> = Sentence extends unknown ? Mistake<Sentence> : never

/** The options of `flow`. */
export interface FlowOptions<Input extends Schemas, Carry extends Schemas = {}, Dynamic extends boolean = false> {
  /** A schema for each key that the flow starts with. */
  readonly input?: Input
  /** Gives short strings by which each run can be found, however it was started. */
  readonly labels?: NoInfer<(input: Values<Input>) => Labels>
  /** Keys that pass from one run of a thread to the next. They are absent in the first, and may be written unread. */
  readonly carry?: Carry
  /** 1 by default. Raise it for a change that unfinished runs do not fit. */
  readonly version?: number
  /** Shown in diagrams, the inspector and OpenAPI, and to a model that has the flow as a tool. */
  readonly description?: string
  /**
   * Allows keys, renames and names of arms that are typed `string`. The compiler then checks no contract between this
   * flow's steps; they are still checked when it is built.
   */
  readonly dynamicKeys?: Dynamic
}

interface Start<Id, Input, Carry, Unnamed> {
  readonly state: Entry<
    Context<
      | KeysOf<SchemaUses<Input>>
      | KeysOf<SchemaUses<Carry>>
      | (string extends KeysOfAny<Input> ? never : AnyKey<Unnamed>),
      KeysOfAny<Input> | KeysOfAny<Carry> | Unnamed,
      OptionalNames<SchemaUses<Input>> | KeysOfAny<Carry>,
      never,
      KeysOfAny<Carry>,
      never,
      never
    >,
    Nesting<
      "flow",
      Who<"Flow", Id>,
      never,
      never,
      Head<Id, Inputs<Input>, FormsOf<Input, {}>, Values<Carry>, EncodedOf<Input>>,
      ""
    >
  >["state"]
}

type AnyKey<Name> = Name extends unknown ? Key<Name, unknown> : never

type HeadProblem<Who extends string, Dynamic, Options> = Else<
  UnsureProblem<Who, Options, "input" | "carry">,
  [Dynamic] extends [true]
    ? never
    : Else<
        NameProblem<Who, SchemaNames<Given<Options, "input">>>,
        NewKeyProblem<Context<never, SchemaNames<Given<Options, "input">>>, Who, SchemaNames<Given<Options, "carry">>>
      >
>

/** Anything else than schemas gets an error of its own. */
type SchemaNames<Fields> = Fields extends Schemas ? KeysOfAny<Fields> : never

export interface MakeFlow {
  <Id extends string, Options, Input extends Schemas = {}, Carry extends Schemas = {}, Dynamic extends boolean = false>(
    id: Checked<Id, HeadProblem<Who<"Flow", Id>, Dynamic, Options>, IdProblem<Id>>,
    options?: FlowOptions<Input, Carry, Dynamic> & Capture<Options>
  ): BuilderAt<Start<Id, Input, Carry, [Dynamic] extends [true] ? string : never>["state"]>
}
