// The signatures of the builder's methods. Each checks its step against the state so far, and gives a builder with
// the next state.
//
// The state comes from `this`, so that a method can be called on a choice of builders. As a parameter of an interface
// it would also be substituted first, and the compiler would walk the whole context again for each type argument.
import type * as Say from "../../graph/sentences.ts"
import type { BranchChange, BranchOptions, BranchProblem, RaceChange, RaceOptions, RaceProblem } from "./branch.ts"
import type { BuilderAt } from "./builder.ts"
import type { KeyOf } from "./cases.ts"
import type { Names, RequiredNames, SchemaUses } from "./fields.ts"
import type { Capture, CaptureNames, IfGeneric, Infer, ItemsOf, KeysOfAny, Sure } from "./inference.ts"
import type { LoopChange, LoopOptions, LoopProblem } from "./loop.ts"
import type { MapChange, MapOptions, MapProblem } from "./map.ts"
import type { Built, Left } from "./nested.ts"
import type { NodeTypes, RunProblem, RunTypes, SomeNode } from "./node.ts"
import type { RunOptions } from "./options.ts"
import type { FlowOf, OutputKeys } from "./output.ts"
import type { ParallelChange, ParallelOptions, ParallelProblem } from "./parallel.ts"
import type { Part, PartOf } from "./parts.ts"
import type { Checked, Else, IdProblem, StrictVerdict, Verdict, Who, Within } from "./problem.ts"
import type { Bare, NamedInput, NamedReadProblem, ReadList, ReadProblem } from "./reads.ts"
import type { Offering } from "./refit.ts"
import type { NarrowedNamedRead, Seen, NarrowedTypedRead } from "./rounds.ts"
import type { Inputs, Schemas, Values } from "./schemas.ts"
import type {
  ErrorAfter,
  ErrorKey,
  PlacedNode,
  ReadsOf,
  RenamedReads,
  ServicesBeside,
  SettingsOf,
  Unskipped
} from "./settings.ts"
import type { After, Change, Context, End, Joined, Outcome, State } from "./state.ts"
import type { NodeChange, Placed, WriteProblem } from "./writes.ts"

/** The condition always holds. It is there because the compiler remembers its result. */
export type Now<B extends Built> = B["~state"]["place"]["depth"] extends string ? Joined<B["~state"]> : never

type Next<S extends State, Id, C extends Change> = BuilderAt<After<S, Id, C>["state"]>

type StepId<S extends State, Id, Problem> = Checked<Id, Within<S, Problem>, IdProblem<Id, S["block"]["ids"]>>

export interface AddNode {
  /**
   * Adds a reusable node, or a flow as a subflow.
   *
   * @example
   * builder.node(count.with({ reads: { text: "body" } }))
   */
  <B extends Built, N extends SomeNode | Built>(
    this: B,
    node: Infer<N, N> & NoInfer<NodeVerdict<Now<B>, N>>
  ): WithNode<Now<B>, N>

  /**
   * Adds a node that is used only here. It reads keys by name, and `"key?"` for one that may be absent.
   *
   * @example
   * builder.node("judge", {
   *   reads: ["words", "limit?"],
   *   writes: { long: z.boolean() },
   *   run: ({ words, limit = 200 }) => ({ long: words > limit })
   * })
   */
  <
    B extends Built,
    Id extends string,
    Options,
    Reads = [],
    Writes extends Schemas = {},
    Tags extends string = never,
    E = unknown
  >(
    this: B,
    id: Infer<Id, Id> & NoInfer<InlineVerdict<B, Id, Reads, Writes, Options>>,
    options: InlineOptions<B, Reads, Writes, E, Tags> & Capture<Options>
  ): Next<Now<B>, Id, NodeChange<Now<B>["context"], PlacedInline<Now<B>, Id, Reads, Writes, Options>>>
}

/** The pass that leaves out `run` is spared the work. */
type InlineVerdict<B extends Built, Id, Reads, Writes, Options> = unknown extends Options
  ? Id
  : Verdict<Verdict<Id, IdProblem<Id, Now<B>["block"]["ids"]>>, InlineProblem<Now<B>, Id, Reads, Writes, Options>>

interface InlineOptions<B extends Built, Reads, Writes, E, Tags> extends RunOptions<
  Declared<B, Reads, Writes>,
  E,
  Tags
> {
  /** The keys that `run` gets, with `"key?"` for one that may be absent. */
  readonly reads?: NoInfer<ReadList<Now<B>["context"]>> & Infer<Reads, Reads>
  /** A schema for each key that `run` returns. */
  readonly writes?: Writes
}

interface Declared<B extends Built, Reads, Writes> {
  readonly input: InlineInput<Now<B>, Reads, Writes>
  readonly writes: Values<Writes>
  readonly result: Inputs<Writes>
  readonly anchor: B["~state"]["place"]["depth"]
}

/** Types that do not fit are refused in a generic function too, as long as the names around them are known. */
type NodeVerdict<S extends State, N> = {
  yes: N
  no: StrictVerdict<
    Verdict<N | Offering<S["context"]["known"]>, IdProblem<IdOf<N>, S["block"]["ids"]>>,
    NodeProblem<S, N>
  >
}[IfGeneric<S["context"]["known"] | S["context"]["maybe"] | NamesOf<N>>]

/** A test for `SomeNode` would wait on an id that is a type parameter. */
interface Placeable {
  readonly id: unknown
  readonly "~node": NodeTypes
}

type IdOf<N> = N extends Placeable ? N["id"] : never

type NamesOf<N> = N extends Placeable ? Names<ReadsOf<N["~node"]> | PlacedNode<N["~node"]>["writes"]> : never

export type NodeProblem<S extends State, N> = N extends Placeable
  ? Within<
      S,
      SomeNode extends N
        ? ReturnType<typeof Say.untypedNode>
        : Else<
            ReadProblem<S["context"], Who<"Node", N["id"]>, ReadsOf<N["~node"]>, RenamedReads<N["~node"]>>,
            WriteProblem<S, Who<"Node", N["id"]>, PlacedNode<N["~node"]>>
          >
    >
  : ReturnType<typeof Say.unfinishedFlow>

export type WithNode<S extends State, N> = Next<S, IdOf<N>, NodeChange<S["context"], PlacedEach<S["context"], N>>>

/** A builder in a node's place has been refused, and what it would write is not known. */
type PlacedEach<C extends Context, N> = N extends Placeable
  ? PlacedAt<C, N["id"], N["~node"]>
  : PlacedAt<C, string, NodeTypes<{}, Record<string, never>, never, never, {}>>

interface PlacedAt<C extends Context, Id, N extends NodeTypes> extends PlacedNode<N> {
  readonly relied: NarrowedTypedRead<C, Who<"Node", Id>, ReadsOf<N>>
  readonly part: PartOf<Id, N>["part"]
}

type InlineInput<S extends State, Reads, Writes> = NamedInput<Seen<S, KeysOfAny<Writes>>, Reads>

type Inline<S extends State, Reads, Writes, Options> = RunTypes<InlineInput<S, Reads, Writes>, {}, Writes, Options>

interface PlacedInline<S extends State, Id, Reads, Writes, Options> extends Placed {
  readonly read: Bare<Sure<Reads>>
  readonly writes: SchemaUses<Writes>
  readonly extras: ErrorKey<SettingsOf<Options>>
  readonly declared: KeysOfAny<Writes>
  readonly sure: Unskipped<SettingsOf<Options>, RequiredNames<SchemaUses<Writes>>>
  readonly relied: NarrowedNamedRead<Seen<S, KeysOfAny<Writes>>, Who<"Node", Id>, ItemsOf<Reads>>
  readonly part: Part<
    Id,
    InlineInput<S, Reads, Writes>,
    Inputs<Writes>,
    Inline<S, Reads, Writes, Options>["services"],
    ServicesBeside<SettingsOf<Options>>,
    never
  >
  readonly error: ErrorAfter<Inline<S, Reads, Writes, Options>["error"], SettingsOf<Options>>
  readonly services: Inline<S, Reads, Writes, Options>["services"] | ServicesBeside<SettingsOf<Options>>
}

type InlineProblem<S extends State, Id, Reads, Writes, Options> = InlineRules<
  S,
  Who<"Node", Id>,
  ItemsOf<Reads>,
  PlacedInline<S, Id, Reads, Writes, Options>,
  RunProblem<Who<"Node", Id>, Inline<S, Reads, Writes, Options>, Bare<ItemsOf<Reads>>, Writes, Options>
>

type InlineRules<
  S extends State,
  Who extends string,
  Read,
  N extends Placed,
  Own
> = string extends S["context"]["known"]
  ? Own
  : Else<NamedReadProblem<S["context"], Who, Read>, Else<WriteProblem<S, Who, N>, Own>>

export type AddBranch = <
  B extends Built,
  Id extends string,
  Options,
  Arms extends string | number = never,
  On extends string = never,
  Reads = []
>(
  this: B,
  id: StepId<Now<B>, Id, BranchProblem<Now<B>, Who<"Branch", Id>, On, Reads, Options>>,
  options: BranchOptions<Now<B>, Id, On, Reads, Arms> &
    Infer<On, { readonly on: On }> &
    Infer<Reads, { readonly reads: Reads }> &
    Capture<Options>
) => Next<
  Now<B>,
  Id,
  BranchChange<Now<B>, Id, Options, NarrowedNamedRead<Now<B>["context"], Who<"Branch", Id>, KeyOf<On> | ItemsOf<Reads>>>
>

export type AddParallel = <B extends Built, Id extends string, Options, Arms>(
  this: B,
  id: StepId<Now<B>, Id, ParallelProblem<Now<B>, Who<"Parallel", Id>, Options>>,
  options: NoInfer<ParallelOptions<Now<B>, Id, Arms>> & Infer<Arms, { readonly arms: Arms }> & Capture<Options>
) => Next<Now<B>, Id, ParallelChange<Now<B>, Id, Options>>

export type AddRace = <B extends Built, Id extends string, Options>(
  this: B,
  id: StepId<Now<B>, Id, RaceProblem<Now<B>, Who<"Race", Id>, Options>>,
  options: NoInfer<RaceOptions<Now<B>, Id>> & Capture<Options>
) => Next<Now<B>, Id, RaceChange<Now<B>, Id, Options>>

export type AddMap = <
  B extends Built,
  Id extends string,
  Options,
  Over extends string,
  As extends string,
  Body,
  Streams extends boolean = false
>(
  this: B,
  id: StepId<Now<B>, Id, MapProblem<Now<B>, Who<"Map", Id>, Over, As, Streams, Options>>,
  options: MapOptions<Now<B>, Id, Over, As, Streams, Body> &
    Infer<Over, { readonly over: Over }> &
    Infer<Body, { readonly body: Body }> &
    Capture<Options>
) => Next<Now<B>, Id, MapChange<Now<B>, Id, Over, Options>>

export type AddLoop = <
  B extends Built,
  Id extends string,
  Options,
  Named extends PropertyKey,
  Body,
  Carry extends Schemas = {}
>(
  this: B,
  id: StepId<Now<B>, Id, LoopProblem<Now<B>, Who<"Loop", Id>, Carry, Named, Options>>,
  options: LoopOptions<Now<B>, Id, Carry, Body> &
    Infer<Body, { readonly body: Body }> &
    CaptureNames<Named> &
    Capture<Options>
) => Next<Now<B>, Id, LoopChange<Now<B>, Id, Carry, Options>>

export type Output = <B extends Built, const Reads extends ReadonlyArray<string>>(
  this: B,
  ...keys: OutputKeys<Now<B>, Reads>
) => FlowOf<Now<B>, Reads>

export type EndHere = <B extends Built>(this: B) => Ended<Now<B>>["left"]

export type FailHere = <B extends Built>(this: B, reason: string) => Left<Now<B>>

interface Ended<S extends State> {
  readonly left: Left<
    State<
      S["context"],
      S["block"],
      Outcome<
        S["outcome"]["error"],
        S["outcome"]["services"],
        S["outcome"]["ends"] | End<S["place"]["who"], S["context"]>
      >,
      S["place"]
    >
  >
}
