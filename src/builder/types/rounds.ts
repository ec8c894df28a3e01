// A loop's body must be right in later rounds too. In the arm `draft` of a branch on `status`, a body that
// rewrites `status` cannot also read it as `"draft"`: the second round would see the new value.
//
// A body is typed before its writes are known. So each step notes the narrowed keys that it relies on, and the
// loop refuses a note on a key that the body rewrites.
import type * as Say from "../../graph/sentences.ts"
import type { Use } from "./fields.ts"
import type { Suits } from "./inference.ts"
import type { Bare } from "./reads.ts"
import type { Block, Context, Key, Lookup, NameOf, State, Without } from "./state.ts"

/** A read with a schema relies on a narrowing if the declared type would not fit. */
export type NarrowedTypedRead<C extends Context, Who, Read> =
  Read extends Use<NameOf<C["narrowed"]>>
    ? Suits<Lookup<C["keys"], Read["name"]>, Read["value"], Read> extends true
      ? never
      : Key<Read["name"], Who>
    : never

/** A read by name takes whatever type it is given. */
export type NarrowedNamedRead<C extends Context, Who, Read> = Relying<Extract<Bare<Read>, NameOf<C["narrowed"]>>, Who>

type Relying<Name, Who> = Name extends unknown ? Key<Name, Who> : never

/** The context of an inline node. In a loop, the keys that it rewrites itself have their declared types. */
export type Seen<S extends State, Rewritten> = [S["place"]["looped"]] extends [never]
  ? S["context"]
  : Widened<S["context"], Extract<Rewritten, S["place"]["looped"]>>["context"]

interface Widened<C extends Context, Names> {
  readonly context: Context<
    C["keys"],
    C["known"],
    C["maybe"],
    Without<C["narrowed"], Names>,
    C["open"],
    C["refined"],
    C["wins"]
  >
}

export type RoundProblem<Body extends Block, Note = Body["relied"]> =
  Note extends Key<string, string>
    ? Note["name"] extends Body["written"]
      ? ReturnType<typeof Say.mistypedKey<Note["value"], Note["name"]>>
      : never
    : never
