// The cases of a branch, and the context in each. With `order: { status: "paid"; at: Date } | { status: "open" }`,
// `on: "order.status"` has the cases `"paid" | "open"`, and the arm `paid` sees an order with `at`.
import type * as Say from "../../graph/sentences.ts"
import type { Offer } from "./inference.ts"
import type { Else } from "./problem.ts"
import type { NamedReadProblem } from "./reads.ts"
import type { Context, Current, Key, Without } from "./state.ts"

export type Branchable = string | number | boolean | null

/** An arm's name is `String(value)`. */
export type Label<Value> = Value extends Branchable ? `${Value}` : never

/** The values that `on` can take. */
export type Cases<C extends Context, On> = On extends `${string}?`
  ? "present" | "absent"
  : On extends `${infer Name}.${infer Path}`
    ? At<Current<C, Name>, Path>
    : Current<C, On>

interface NoField {
  readonly "~noField": true
}

type At<Value, Path> = Path extends `${infer Field}.${infer Rest}`
  ? At<At<Value, Field>, Rest>
  : Value extends unknown
    ? Path extends keyof Value
      ? Value[Path]
      : NoField
    : never

export type KeyOf<On> = On extends `${infer Name}.${string}` ? Name : On

export type OnProblem<C extends Context, Who extends string, On extends string> = Else<
  NamedReadProblem<C, Who, KeyOf<On>>,
  On extends `${infer Name}?`
    ? Name extends C["maybe"]
      ? never
      : ReturnType<typeof Say.impossibleArm<Who, "absent">>
    : [Extract<Cases<C, On>, NoField>] extends [never]
      ? never
      : ReturnType<typeof Say.missingKey<Who, On>>
>

/** The completions for `on`: keys, `key?`, and the fields of keys that hold objects. */
export type Selectable<C extends Context> = Offer<C["known"] | `${C["maybe"] & string}?` | FieldPaths<C["keys"]>>

type FieldPaths<Keys> =
  Keys extends Key<string, Branchable | ReadonlyArray<unknown>>
    ? never
    : Keys extends Key<infer Name extends string, infer Value>
      ? { [Field in keyof Value & string]: Value[Field] extends Branchable ? `${Name}.${Field}` : never }[keyof Value &
          string]
      : never

/** Which values an arm gets: those with one of the `Labels`, or for an `otherwise` those with none. */
export interface Selection<out Labels = string, out Rest = boolean> {
  readonly labels: Labels
  readonly rest: Rest
}

/** The context in an arm. A `choose` has no `on`, and narrows nothing. */
export type Narrow<C extends Context, On, Arm extends Selection> = [On] extends [never]
  ? C
  : On extends `${infer Name}?`
    ? ByPresence<C, Name, Picked<"present" | "absent", Arm>>["context"]
    : On extends `${infer Name}.${infer Path}`
      ? ByValue<C, Name, Variants<Current<C, Name>, Path, Arm>>["context"]
      : ByValue<C, On, Picked<Current<C, On>, Arm>>["context"]

interface ByPresence<C extends Context, Name, Case> {
  readonly context: Context<
    C["keys"],
    C["known"],
    [Case] extends ["present"] ? Exclude<C["maybe"], Name> : C["maybe"],
    C["narrowed"],
    C["open"] | ([Case] extends ["absent"] ? Name : never)
  >
}

interface ByValue<C extends Context, Name, Value> {
  readonly context: Context<
    C["keys"],
    C["known"],
    C["maybe"],
    Without<C["narrowed"], Name> | Key<Name, Value>,
    C["open"]
  >
}

type Picked<Value, Arm extends Selection> = Arm["rest"] extends true
  ? Value extends unknown
    ? Label<Value> extends Arm["labels"]
      ? never
      : Value
    : never
  : Matching<Value, Arm["labels"]>

type Matching<Value, Labels> = Value extends unknown
  ? Label<Value> extends Labels
    ? Value
    : Labels extends Label<Value>
      ? Value & (Value extends string ? Labels : Labels extends `${infer Parsed extends number}` ? Parsed : unknown)
      : never
  : never

/** The members of a union whose field can pick the arm, with that field narrowed if it has other values too. */
type Variants<Value, Path, Arm extends Selection> = Value extends unknown
  ? [Picked<At<Value, Path>, Arm>] extends [never]
    ? never
    : [At<Value, Path>] extends [Picked<At<Value, Path>, Arm>]
      ? Value
      : Path extends `${infer Field}.${infer Rest}`
        ? Replace<Value, Field, Variants<At<Value, Field>, Rest, Arm>>
        : Replace<Value, Path, Picked<At<Value, Path>, Arm>>
  : never

type Replace<Value, Field, By> = Value extends unknown
  ? { [Name in keyof Value]: Name extends Field ? By : Value[Name] }
  : never
