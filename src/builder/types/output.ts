// `.output` is one more read, made at the last step and at every `arm.end()`. If an arm ends the flow with
// `reason` written and the rest never write it, `"reason?"` is an output and `"reason"` is not.
import type * as Say from "../../graph/sentences.ts"
import type { ObjectOf, Use } from "./fields.ts"
import type { Flow } from "./node.ts"
import type { Checked, Else, Mistake, Within } from "./problem.ts"
import type { Bare, NamedReadProblem, Readable } from "./reads.ts"
import type { Context, End, Key, Lookup, State } from "./state.ts"

/**
 * Each argument is checked alone, so the error is on the key that is wrong. An editor hides the key that is being
 * typed from inference, and gets the completions.
 */
export type OutputKeys<S extends State, Reads extends ReadonlyArray<string>> = string extends Reads[number]
  ? ReadonlyArray<Readable<S["context"] | AtEnds<S["outcome"]["ends"]>>>
  : [Within<S, OutputProblem<S, Reads[number]>>] extends [never]
    ? Reads
    : { [Index in keyof Reads]: OutputKey<Reads[Index], OutputProblem<S, Reads[Index]>> }

// As a bare literal, the sentence would be offered as a completion.
type OutputKey<Read, Problem> = [Problem] extends [never] ? Read : Refusal<Checked<Read, Problem>>

type Refusal<Sentence> = Sentence extends string ? Mistake<Sentence> : never

type OutputProblem<S extends State, Read> = Read extends `${AtEnds<S["outcome"]["ends"]>["known"] & string}?`
  ? never
  : Else<NamedReadProblem<S["context"], "The output", Read>, EndProblem<S["outcome"]["ends"], Read>>

type AtEnds<Ends> = Ends extends End<string, infer At extends Context> ? At : never

type EndProblem<Ends, Read> = Read extends `${string}?`
  ? never
  : Ends extends End
    ? Read extends Exclude<Ends["context"]["known"], Ends["context"]["maybe"]>
      ? never
      : ReturnType<typeof Say.endsWithoutKey<Ends["who"], Read & string>>
    : never

type OutputUses<Keys, Read> = Read extends unknown ? OutputUse<Keys, Read>["use"] : never

interface OutputUse<Keys, Read> {
  readonly use: Use<
    Bare<Read>,
    string extends Read ? unknown : Lookup<Keys, Bare<Read>>,
    Read extends `${string}?` ? true : false
  >
}

export type FlowOf<S extends State, Read> =
  S["place"]["start"] extends Key<infer Id extends string, infer Input>
    ? ObjectOf<OutputUses<S["context"]["keys"] | AtEnds<S["outcome"]["ends"]>["keys"], Read>> extends infer Output
      ? Flow<Id, Input, Output, S["outcome"]["error"], S["outcome"]["services"]>
      : never
    : never
