// A loop is bounded, and ends on a boolean that each round writes. With `carry: { feedback: S.String }`, the body
// starts with `feedback` possibly absent and may write it unread. The last round's keys stay visible.
import type * as Say from "../../graph/sentences.ts"
import type { Builder } from "./builder.ts"
import type { KeysOf, Names, Schemas, SchemaUses } from "./fields.ts"
import type { Given, Name } from "./inference.ts"
import type { Built, Enter, IsLost, StateOf } from "./nested.ts"
import type { Else, Who } from "./problem.ts"
import type { RoundProblem } from "./rounds.ts"
import type { Change, Context, Lookup, Lost, State } from "./state.ts"
import type { NewKeyProblem } from "./writes.ts"

export interface LoopOptions<S extends State, Id, Carry extends Schemas> {
  /** The most rounds that may run. */
  readonly max: number
  readonly body: NoInfer<
    (round: Builder<Enter<S, Carrying<S["context"], SchemaUses<Carry>>["context"], "round", Who<"Loop", Id>>>) => Built
  >
  /** A boolean that every round writes. The loop ends when it is true. */
  readonly until: Name
  /** After `max` rounds: go on with the last round's values and a warning, or fail with `LoopLimit`. */
  readonly onLimit: "continue" | "fail"
  /** New keys that pass from round to round. They are absent in the first. */
  readonly carry?: Carry
}

interface Carrying<C extends Context, Uses> {
  readonly context: Context<
    C["keys"] | KeysOf<Uses>,
    C["known"] | Names<Uses>,
    C["maybe"] | Names<Uses>,
    C["narrowed"],
    C["open"] | Names<Uses>
  >
}

/** `Named` is the options that the call names, which are known before its body is typed. */
export type LoopProblem<C extends Context, Who extends string, Carry, Named, Options> = Else<
  Unbounded<Who, Exclude<"max" | "onLimit", Named>> | NewKeyProblem<C, Who, keyof Carry>,
  IsLost<Options, Given<Options, "body">> extends true
    ? never
    : | UntilProblem<StateOf<Given<Options, "body">>, Who, Given<Options, "until">>
      | RoundProblem<StateOf<Given<Options, "body">>["block"]>
>

type Unbounded<Who extends string, Option> = Option extends string
  ? ReturnType<typeof Say.unboundedLoop<Who, Option>>
  : never

type UntilProblem<Body extends State, Who extends string, Until> = Until extends string
  ? [Until, Lookup<Body["context"]["keys"], Until>] extends [Body["block"]["sure"], boolean]
    ? never
    : ReturnType<typeof Say.badUntil<Who, Until>>
  : never

export type LoopChange<S extends State, Carry, Options> =
  IsLost<Options, Given<Options, "body">> extends true
    ? Lost<S, StateOf<Given<Options, "body">>>
    : Join<StateOf<Given<Options, "body">>, keyof Carry>

interface Join<Body extends State, Carried> extends Change {
  readonly keys: Body["context"]["keys"]
  readonly known: Body["block"]["written"] | Carried
  readonly maybe: Body["context"]["maybe"]
  readonly written: Body["block"]["written"] | Carried
  readonly sure: Body["block"]["sure"]
  readonly relied: Body["block"]["relied"]
  readonly error: Body["outcome"]["error"]
  readonly services: Body["outcome"]["services"]
  readonly ends: Body["outcome"]["ends"]
}
