import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Effect from "effect/Effect"
import { moduleArgument, optionalText, switchFlag } from "../arguments.ts"
import { reserveStdout } from "../process.ts"
import { attempt } from "../refusal.ts"
import { storeFlag } from "../store.ts"

const count = (
  name: string,
  placeholder: string,
  most: number,
  usual: number,
  description: string
): Flag.Flag<number> =>
  Flag.Int(name).pipe(
    Flag.withMetavar(placeholder),
    Flag.withDescription(`${description} (default: ${usual})`),
    Flag.filter(
      (value) => value >= 0 && value <= most,
      () => `a number from 0 to ${most}`
    ),
    Flag.withDefault(usual)
  )

export const serve = Command.make(
  "serve",
  {
    module: moduleArgument,
    port: count("port", "N", 65_535, 4747, "The port; 0 takes a free one"),
    host: optionalText("host", "ADDRESS", "The address to listen on (default: 127.0.0.1)").pipe(
      // An empty one would mean every address.
      Flag.filter(
        (host) => host?.trim() !== "",
        () => "an address that is not empty"
      )
    ),
    hosts: Flag.String("allow-host").pipe(
      Flag.withMetavar("NAME"),
      Flag.withDescription("A name by which it is reached, as behind a proxy; may be repeated"),
      Flag.atLeast(0)
    ),
    store: storeFlag,
    runner: optionalText(
      "runner",
      "HOST:PORT|none",
      "Join the cluster on a PostgreSQL store, at this address; with none, run no nodes"
    ),
    runnerListen: optionalText("runner-listen", "HOST:PORT", "The address to bind, if it is not that of --runner"),
    watch: switchFlag("watch", "Serve new runs from the module as it is edited"),
    open: optionalText("open", "RUN", "Print the inspector's link to this run"),
    drain: count("drain", "SECONDS", 86_400, 8, "How long nodes in flight may take to finish at a stop"),
    jaegerUrl: optionalText("jaeger-url", "URL", "Where the inspector links traces to (default: KEYFLOW_JAEGER_URL)")
  },
  Effect.fnUntraced(function* (options) {
    reserveStdout()
    // Imported here, so that no other command loads the server.
    yield* attempt(async () => (await import("../serving/serve.ts")).serve(options))
  })
).pipe(
  Command.withDescription("Run an engine with its HTTP API, triggers and inspector"),
  Command.withExamples([
    { command: "keyflow serve flows.ts --watch", description: "Serve flows while you edit them" },
    { command: "keyflow serve flows.ts --host 0.0.0.0 --allow-host flows.example.com", description: "Behind a proxy" },
    {
      command: "keyflow serve flows.ts --store postgres://app@db/app --runner 10.0.0.5:7001",
      description: "As one runner of a cluster"
    }
  ])
)
