// A fallback stands in for its node: it gets that node's input and must give that node's writes. For a node from
// `{ city }` to `{ price }`, a fallback that reads `country`, or writes anything but `price`, is refused.
import type * as Say from "../../graph/sentences.ts"
import type { KeysOf, Names, OptionalNames, RequiredNames, Use, UsesOf } from "./fields.ts"
import type { ResultOf } from "./inference.ts"
import type { NodeTypes, SomeNode } from "./node.ts"
import type { RuntimeErrorTag } from "./options.ts"
import type { Accepted } from "./reads.ts"
import type { Misreturned, Unreturned } from "./result.ts"
import type { ConductOf, ReadsOf } from "./settings.ts"
import type { Lookup } from "./state.ts"
import type { Conduct } from "./writes.ts"

export type FallbackProblem<Who extends string, N extends NodeTypes, Option> = Option extends {
  readonly on: ReadonlyArray<infer Tags>
  readonly use: infer Recovery
}
  ? TagProblem<Who, N["error"], Tags> | RecoveryProblem<Who, N, Recovery>
  : RecoveryProblem<Who, N, Option>

/** A misspelt tag would never match. Only the compiler knows a node's errors, so this sentence is its own. */
type TagProblem<Who extends string, E, Tag> = unknown extends E
  ? never
  : string extends Tag
    ? never
    : Tag extends RuntimeErrorTag | (E extends { readonly _tag: infer Own } ? Own : never)
      ? never
      : `${Who} has a fallback on "${Tag & string}", which is not an error that it can fail with.`

type RecoveryProblem<Who extends string, N extends NodeTypes, Recovery> = Recovery extends SomeNode
  ? | BadRead<Who, Ungiven<UsesOf<N["reads"]>, ReadsOf<Recovery["~node"]>>>
    | BadWrite<Who, Unmatched<UsesOf<N["writes"]>, ConductOf<Recovery["~node"]>>>
  : BadWrite<Who, Unreturned<N["writes"], ResultOf<Recovery>> | Misreturned<N["writes"], ResultOf<Recovery>>>

type BadRead<Who extends string, Name> = Name extends string ? ReturnType<typeof Say.fallbackReads<Who, Name>> : never

type BadWrite<Who extends string, Name> = Name extends string ? ReturnType<typeof Say.fallbackWrites<Who, Name>> : never

/** The fallback's reads that the node's input does not satisfy. */
type Ungiven<Input, Read> = Read extends Use
  ? Read["name"] extends Names<Input>
    ? [Lookup<KeysOf<Input>, Read["name"]>] extends [Accepted<Read>]
      ? Extract<RequiredNames<Read>, OptionalNames<Input>>
      : Read["name"]
    : RequiredNames<Read>
  : never

/** The node's writes that the fallback may leave out, and the fallback's that the node does not have. */
type Unmatched<Writes, Fallback extends Conduct> =
  | Exclude<RequiredNames<Writes>, Fallback["skippable"] extends true ? never : RequiredNames<Fallback["writes"]>>
  | Foreign<Writes, Fallback["writes"] | Fallback["extras"]>

type Foreign<Writes, Write> = Write extends Use
  ? [Write["name"], Write["value"]] extends [Names<Writes>, Lookup<KeysOf<Writes>, Write["name"]>]
    ? never
    : Write["name"]
  : never
