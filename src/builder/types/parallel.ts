// Parallel arms are isolated, so only one may write a key. With `partition: ["price"]`, the arms `a` and `b` may
// both write `price: number`, and the key then holds `{ a: number; b: number }`.
import type * as Say from "../../graph/sentences.ts"
import type { Builder } from "./builder.ts"
import type { Label } from "./cases.ts"
import type { ObjectOf, Use } from "./fields.ts"
import type { Given, Name } from "./inference.ts"
import type { Built, Enter, IsLost, Members, StateOf } from "./nested.ts"
import type { Else, IdProblem, Who } from "./problem.ts"
import type { Change, Context, Key, Lookup, Lost, State, Without } from "./state.ts"
import type { NewKeyProblem } from "./writes.ts"

export interface ParallelOptions<S extends State, Id> {
  /** Each arm sees the context as it is here. */
  readonly arms: {
    readonly [arm: string]: (arm: Builder<Enter<S, S["context"], "isolated", Who<"Parallel", Id>>>) => Built
  }
  /** New keys that several arms may write. Each then holds `{ [arm]: value }`. */
  readonly partition?: ReadonlyArray<Name>
  /** How many arms run at once: 5 by default. */
  readonly concurrency?: number
}

type Partition<Options> =
  Given<Options, "partition"> extends ReadonlyArray<infer Names extends string>
    ? [Given<Options, "partition">] extends [never]
      ? never
      : Names
    : never

export type ParallelProblem<C extends Context, Who extends string, Options> =
  IsLost<Options, Members<Given<Options, "arms">>> extends true
    ? never
    : Problem<C, Who, Given<Options, "arms">, Partition<Options>>

type Problem<C extends Context, Who extends string, Arms, Parts> =
  | IdProblem<Label<keyof Arms>>
  | Else<NewKeyProblem<C, Who, Parts>, Unused<Who, Exclude<Parts, Written<Members<Arms>>>>>
  | Shared<Who, Exclude<WrittenTwice<Arms>, Parts>>

type Written<Callback> = StateOf<Callback>["block"]["written"]

type WrittenTwice<Arms, Arm = keyof Arms> = Arm extends keyof Arms
  ? Extract<Written<Arms[Arm]>, Written<Arms[Exclude<keyof Arms, Arm>]>>
  : never

type Unused<Who extends string, Name> = Name extends string ? ReturnType<typeof Say.unusedPartition<Who, Name>> : never

type Shared<Who extends string, Name> = Name extends string ? ReturnType<typeof Say.sharedKey<Who, Name>> : never

export type ParallelChange<S extends State, Options> =
  IsLost<Options, Members<Given<Options, "arms">>> extends true
    ? Lost<S, StateOf<Members<Given<Options, "arms">>>>
    : Join<S["context"], Given<Options, "arms">, StateOf<Members<Given<Options, "arms">>>, Partition<Options>>

interface Join<C extends Context, Arms, Arm extends State, Parts> extends Change {
  readonly keys: [Parts] extends [never]
    ? Arm["context"]["keys"]
    : Without<Arm["context"]["keys"], Parts> | Partitioned<Arms, Parts>
  readonly known: Arm["block"]["written"] | Parts
  readonly maybe: Exclude<C["maybe"], Arm["block"]["written"]> | Exclude<LeftAbsent<Arm>, Parts>
  readonly written: Arm["block"]["written"]
  readonly sure: Arm["block"]["sure"] | Parts
  readonly relied: Arm["block"]["relied"]
  readonly error: Arm["outcome"]["error"]
  readonly services: Arm["outcome"]["services"]
  readonly ends: never
}

type LeftAbsent<Arm extends State> = Arm extends unknown
  ? Extract<Arm["context"]["maybe"], Arm["block"]["written"]>
  : never

type Partitioned<Arms, Name> = Name extends unknown
  ? ObjectOf<Shares<Arms, Name>> extends infer Value
    ? Key<Name, Value>
    : never
  : never

type Shares<Arms, Name, Arm = keyof Arms> = Arm extends keyof Arms
  ? Name extends Written<Arms[Arm]>
    ? Share<Label<Arm>, StateOf<Arms[Arm]>["context"], Name>["use"]
    : never
  : never

interface Share<Arm, C extends Context, Name> {
  readonly use: Use<Arm, Lookup<C["keys"], Name>, Name extends C["maybe"] ? true : false>
}
