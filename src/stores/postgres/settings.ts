import type { Config } from "@effect/sql-pg/PgConnection"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import { StoreError } from "../../engine/store.ts"

/** Where a store is, and how every connection to it begins. */
export interface Settings {
  /** Names the store in messages. It holds no password. */
  readonly label: string
  readonly schema: string
  /** For `PgConnection` or `PgClient`. Its `search_path` is the schema alone. */
  readonly config: Pick<Config, "applicationName" | "maxMessageSize"> & {
    readonly url: Redacted.Redacted
    readonly password: Redacted.Redacted | undefined
    readonly startupParameters: Readonly<Record<string, string>>
  }
}

export const quoted = (identifier: string): string => `"${identifier.replaceAll('"', '""')}"`

const mayHoldAt = new Set(["user", "password", "application_name", "options", "schema"])

/** An unescaped `/`, `?` or `#` in a password moves the rest of it into parts of the URL that messages show. */
const isSplitWrongly = ({ pathname, hash, searchParams }: URL): boolean =>
  hash !== "" ||
  pathname.includes("@") ||
  [...searchParams].some(([name, value]) => name.includes("@") || (value.includes("@") && !mayHoldAt.has(name)))

const isSchemaName = (name: unknown): boolean =>
  typeof name === "string" && /^(?!pg_|\$user$)[^\0]+$/.test(name) && Buffer.byteLength(name) <= 63

const labelOf = (url: URL, schema: string): string => {
  const given = (name: string) => url.searchParams.get(name) ?? undefined
  const [user, port] = [given("user") ?? url.username, given("port") ?? url.port]
  const server = `${user && `${user}@`}${given("host") ?? url.hostname}${port && `:${port}`}`
  const database = given("dbname") ?? url.pathname.slice(1)
  return `postgres://${server}/${database}${schema === "keyflow" ? "" : `?schema=${schema}`}`
}

const refuse = (message: string) => Effect.fail(new StoreError({ message }))

/** The schema is the one given, or else the URL's `?schema=`, or else `keyflow`. */
export const settingsOf = (
  address: string | URL | Redacted.Redacted,
  options: { readonly schema?: string | undefined } = {}
): Effect.Effect<Settings, StoreError> =>
  Effect.suspend(() => {
    const url = URL.parse(String(Redacted.isRedacted(address) ? Redacted.value(address) : address))
    if (url === null || !/^postgres(ql)?:\/\//.test(url.href) || isSplitWrongly(url)) {
      return refuse(
        "The PostgreSQL store needs a URL such as postgres://user:password@host:5432/database, with any @, /, ? or # in its parts percent-encoded. The one given is not shown, since it may hold a password."
      )
    }
    const schema = options.schema ?? url.searchParams.get("schema") ?? "keyflow"
    if (!isSchemaName(schema)) {
      return refuse(
        `${JSON.stringify(schema)} cannot name the store's schema. A name has 1 to 63 bytes, and does not begin with "pg_".`
      )
    }
    const password = url.password === "" && !url.searchParams.has("password") ? process.env["PGPASSWORD"] : undefined
    return Effect.succeed({
      label: labelOf(url, schema),
      schema,
      config: {
        url: Redacted.make(url.href),
        password: password === undefined ? undefined : Redacted.make(password),
        applicationName: url.searchParams.get("application_name") ?? "keyflow",
        // A row is one message, and the server's own limit on a row is a gigabyte.
        maxMessageSize: 2 ** 30,
        startupParameters: { search_path: quoted(schema), default_transaction_isolation: "read committed" }
      }
    })
  })

/** The same, with more of the server's settings. */
export const configWith = ({ config }: Settings, more: Readonly<Record<string, string>>): Settings["config"] => ({
  ...config,
  startupParameters: { ...config.startupParameters, ...more }
})
