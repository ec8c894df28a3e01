import { hash, timingSafeEqual } from "node:crypto"
import * as Schema from "effect/Schema"

export type Action = "view" | "start" | "answer"

/** The ids of the flows that a role may view, start and answer, and of the tools that its runs may use. None by default. */
export type Role = { readonly [Right in Action | "tools"]?: ReadonlyArray<string> | "*" | undefined }

export interface NamedToken {
  /** It is recorded with the runs that the token starts and the answers that it gives. */
  readonly name: string
  readonly token: string
  readonly roles: ReadonlyArray<string>
}

export interface AccessOptions {
  /** A token that may do everything. Its name is `admin`. */
  readonly token?: string | undefined
  readonly tokens?: ReadonlyArray<NamedToken> | undefined
  readonly roles?: Readonly<Record<string, Role>> | undefined
}

/** Whoever has sent a request. `tools`, `roles` and `viewable` are undefined where there is no limit. */
export interface Caller {
  readonly name: string
  readonly may: (action: Action, flow: string) => boolean
  readonly tools: ReadonlyArray<string> | undefined
  readonly roles: ReadonlyArray<string> | undefined
  /** The ids of the flows that it may view. */
  readonly viewable: ReadonlyArray<string> | undefined
}

const admin: Caller = { name: "admin", may: () => true, tools: undefined, roles: undefined, viewable: undefined }

const Ids = Schema.optional(Schema.Union([Schema.Literal("*"), Schema.Array(Schema.String)]))
const Settings = Schema.Struct({
  tokens: Schema.Array(
    Schema.Struct({ name: Schema.NonEmptyString, token: Schema.String, roles: Schema.Array(Schema.String) })
  ),
  roles: Schema.Record(Schema.String, Schema.Struct({ view: Ids, start: Ids, answer: Ids, tools: Ids }))
})

const callerOf = ({ name, roles }: NamedToken, known: Readonly<Record<string, Role>>): Caller => {
  const granted = (right: keyof Role): ReadonlyArray<string> | undefined => {
    const ids = roles.flatMap((role) => known[role]?.[right] ?? [])
    return ids.includes("*") ? undefined : [...new Set(ids)]
  }
  const flows = { view: granted("view"), start: granted("start"), answer: granted("answer") }
  const may: Caller["may"] = (action, flow) => flows[action]?.includes(flow) ?? true
  return { name, may, tools: granted("tools"), roles, viewable: flows.view }
}

const digestOf = (token: string): Buffer => hash("sha256", token, "buffer")

/** Gives a function from an `Authorization` header to its caller. Throws if the options are unusable. */
export const authenticator = ({
  token,
  tokens = [],
  roles = {}
}: AccessOptions): ((header: string | null) => Caller | undefined) => {
  // The secrets stay out, so that no message can quote one.
  const settings = { tokens: tokens.map((named) => ({ ...named, token: "" })), roles }
  const checked = Schema.decodeResult(Settings)(settings, { onExcessProperty: "error" })
  if (checked._tag === "Failure") throw new TypeError(`The tokens or roles are invalid. ${checked.failure.message}`)

  const given = tokens.map((named) => ({ secret: named.token, caller: callerOf(named, roles) }))
  if (token !== undefined) given.push({ secret: token, caller: admin })
  if (given.length === 0) throw new TypeError('The API needs a "token" or "tokens".')
  const holders = given.map((holder) => {
    const { secret, caller } = holder
    if (typeof secret !== "string" || !/^[!-~]+$/.test(secret))
      throw new TypeError(`The token of "${caller.name}" must be ASCII text that is not empty and has no spaces.`)
    const first = given.find((other) => other.secret === secret)
    if (first !== holder) throw new TypeError(`"${first?.caller.name}" and "${caller.name}" have the same token.`)
    return { digest: digestOf(secret), caller }
  })

  return (header) => {
    const offered = digestOf(/^Bearer +(\S+)$/i.exec(header ?? "")?.[1] ?? "")
    // Digests have one length, and each is compared, so the time tells nothing of any token.
    let found: Caller | undefined
    for (const { digest, caller } of holders) if (timingSafeEqual(digest, offered)) found = caller
    return found
  }
}
