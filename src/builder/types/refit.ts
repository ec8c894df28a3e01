// `.with`: a node's id, renames and options, laid over those that it has. Renames go by the node's own names, so
// `.with({ reads: { a: "b" } }).with({ reads: { a: "c" } })` reads `c`.
import type * as Say from "../../graph/sentences.ts"
import type { Renamed } from "./fields.ts"
import type { Given, Name } from "./inference.ts"
import type { NodeOf, NodeTypes } from "./node.ts"
import type { NodeOptions } from "./options.ts"
import type { Else, IdProblem, Who } from "./problem.ts"
import type { Merged, OptionProblem, SettingsOf } from "./settings.ts"

export interface RefitOptions<Reads, Writes> extends NodeOptions<Reads, Writes> {
  readonly id?: Name
  /** The key to read for each of the node's own names. */
  readonly reads?: Renames<Reads>
  /** The key to write for each of the node's own names. */
  readonly writes?: Renames<Writes>
}

type Renames<Values> = { readonly [Own in keyof Values]?: Name } & { readonly [own: string]: Name }

export type Refit<Id extends string, N extends NodeTypes, Options> = NodeOf<NewId<Id, Options>, Refitted<N, Options>>

type NewId<Id extends string, Options> = Else<Given<Options, "id">, Id> & string

interface Refitted<N extends NodeTypes, Options> extends NodeTypes {
  readonly reads: N["reads"]
  readonly writes: N["writes"]
  readonly error: N["error"]
  readonly services: N["services"]
  readonly settings: Merged<N["settings"], SettingsOf<Options> & NewRenames<N["settings"], Options>>
}

type NewRenames<Settings, Options> = {
  readonly [Side in keyof Options & ("reads" | "writes")]: Merged<Else<Given<Settings, Side>, {}>, Given<Options, Side>>
}

export type RefitProblem<Id extends string, N extends NodeTypes, Options> =
  | IdProblem<Given<Options, "id">>
  | Problem<Who<"Node", NewId<Id, Options>>, Refitted<N, Options>, Options>

type Problem<Who extends string, N extends NodeTypes, Options> =
  | Unknown<Who, Given<Options, "reads">, keyof N["reads"]>
  | Unknown<Who, Given<Options, "writes">, keyof N["writes"]>
  | Twice<Who, keyof N["writes"], Given<N["settings"], "writes">>
  | OptionProblem<Who, N, Options>

type Unknown<Who extends string, Renames, Own> = Renames extends unknown
  ? {
      [From in keyof Renames]-?: From extends Own ? never : ReturnType<typeof Say.unknownRename<Who, From & string>>
    }[keyof Renames]
  : never

type Twice<Who extends string, All, Renames, Own = All> = Own extends unknown
  ? Renamed<Own, Renames> extends Renamed<Exclude<All, Own>, Renames>
    ? ReturnType<typeof Say.keyWrittenTwice<Who, Renamed<Own, Renames> & string>>
    : never
  : never
