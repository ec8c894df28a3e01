// A node may write an existing key only if it reads it, and with the same type. With `a: string` in the context,
// writing `a` unread overwrites it, and reading `a` to write a number retypes it.
import type * as Say from "../../graph/sentences.ts"
import type { KeysOf, Names, RequiredNames, Use } from "./fields.ts"
import type { Change, Context, Lookup, State } from "./state.ts"

/** What a node does where it stands, with its options applied. */
export interface Conduct {
  /** The keys that it reads. */
  readonly read: unknown
  /** A `Use` for each declared write. */
  readonly writes: unknown
  /** A `Use` for each key that its options write. */
  readonly extras: unknown
  /** `true` if the flow can go on without its writes. */
  readonly skippable: boolean
  readonly error: unknown
  readonly services: unknown
}

export type WriteProblem<S extends State, Who extends string, N extends Conduct> =
  | Rewrite<S, Who, N["writes"], N["read"] | S["context"]["open"]>
  | Rewrite<S, Who, N["extras"], never>

type Rewrite<S extends State, Who extends string, Write, Allowed> = Write extends Use
  ? Write["name"] extends S["place"]["outer"]
    ? ReturnType<typeof Say.outerKeyRewritten<Who, Write["name"]>>
    : Write["name"] extends S["context"]["known"]
      ? Write["name"] extends Allowed
        ? Keeps<S["context"], Write> extends true
          ? never
          : ReturnType<typeof Say.retypedKey<Who, Write["name"]>>
        : ReturnType<typeof Say.overwrittenKey<Who, Write["name"]>>
      : never
  : never

type Keeps<C extends Context, Write extends Use> = [Write["value"]] extends [Lookup<C["keys"], Write["name"]>]
  ? Write["optional"] extends true
    ? Write["name"] extends C["maybe"]
      ? true
      : false
    : true
  : false

/** For a key that a container adds. */
export type NewKeyProblem<C extends Context, Who extends string, Name> = Name extends C["known"]
  ? ReturnType<typeof Say.overwrittenKey<Who, Name & string>>
  : never

export interface NodeChange<C extends Context, N extends Conduct, Relied> extends Change {
  readonly keys: KeysOf<Fresh<C, N["writes"] | N["extras"]>>
  readonly known: Names<N["writes"] | N["extras"]>
  readonly maybe: Exclude<C["maybe"] | Names<Fresh<C, N["writes"] | N["extras"]>>, Sure<N>>
  readonly written: Names<N["writes"] | N["extras"]>
  readonly produced: Names<N["writes"] | N["extras"]>
  readonly sure: Sure<N>
  readonly relied: Relied
  readonly error: N["error"]
  readonly services: N["services"]
  readonly ends: never
}

type Sure<N extends Conduct> = N["skippable"] extends true ? never : RequiredNames<N["writes"]>

/** A rewritten key keeps its declared type, so only new keys join the context. */
type Fresh<C extends Context, Write> = string extends C["known"] ? Write : Write extends Use<C["known"]> ? never : Write
