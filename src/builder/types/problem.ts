// How a broken contract becomes a compile error. Each rule gives a sentence, or `never` when it holds, and one
// short argument of the call (its id, mostly) takes that sentence as its type:
//
//   Argument of type '"count"' is not assignable to parameter of type
//   '"Node \"count\" reads \"summary\", but nothing before it writes that key."'.
import type * as Say from "../../graph/sentences.ts"
import type { State } from "./state.ts"

export type Checked<Argument, Problem> = [Problem] extends [never] ? Argument : NoInfer<OneOf<Problem>>

/** A step's problem, unless the names in the context are not known: then the run-time checker decides alone. */
export type Within<S extends State, Problem> = string extends S["context"]["known"] ? never : Problem

/** The first problem if there is one, since the second may only follow from it. */
export type Else<First, Second> = [First] extends [never] ? Second : First

/** One member of a union, which keeps a message short. Inference from overloads takes the last. */
type OneOf<Union> = (Union extends unknown ? (take: () => Union) => void : never) extends (take: infer All) => void
  ? All extends () => infer Last
    ? Last
    : never
  : never

/** Stands in for a method or a key that may not be used here; the compiler prints it with its sentence. */
export interface Mistake<out Sentence> {
  readonly mistake: Sentence
}

export type Who<Kind extends string, Id> = `${Kind} "${Id & string}"`

export type IdProblem<Id, Taken = never> = string extends Id
  ? never
  : Id extends "" | `${string}${Punctuation}${string}`
    ? ReturnType<typeof Say.badId<Id>>
    : Id extends Taken
      ? ReturnType<typeof Say.duplicateId<Id & string>>
      : never

type Punctuation = Characters<" \t\n\r!\"#$%&'()*+,/:;<=>?@[\\]^`{|}~">

type Characters<Text, Found = never> = Text extends `${infer First}${infer Rest}`
  ? Characters<Rest, Found | First>
  : Found
