import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"
import { plural } from "../../progress/text.ts"
import { jsonFlag, moduleArgument } from "../arguments.ts"
import { loadDurable } from "../load.ts"
import { ExitStatus, reserveStdout } from "../process.ts"
import { attempt, Refusal } from "../refusal.ts"
import { printJson, printLines } from "../report.ts"
import { withStore } from "../session.ts"
import { chooseStore, isMissing, storeFlag } from "../store.ts"

export const check = Command.make(
  "check",
  { module: moduleArgument, store: storeFlag, json: jsonFlag },
  Effect.fnUntraced(function* ({ json, ...options }) {
    reserveStdout()
    // Here a broken contract is a finding, and no mistake in the command.
    const module = yield* Effect.mapError(loadDurable(options.module), (error) =>
      error.reportAs === "BrokenContract" ? new Refusal({ reportAs: error.reportAs, message: error.message }) : error
    )
    yield* attempt(async () => {
      const store = chooseStore(options.store)
      const stuck = await withStore(store, (engine) => engine.check(), module.flows)
      process.exitCode = stuck.length > 0 ? ExitStatus.failed : ExitStatus.completed
      if (json) return printJson({ ok: stuck.length === 0, runs: stuck })
      const fine = isMissing(store) ? `There is no store at ${store.file}.` : "Every unfinished run can go on."
      printLines([
        `The contracts hold. ${stuck.length === 0 ? fine : `${plural(stuck.length, "run")} could not go on under this code:`}`,
        ...stuck.flatMap(({ runId, flow, version, status, problems }) => [
          `${runId}  ${flow}@${version}  ${status}`,
          ...problems.map((problem) => `  ${problem}`)
        ])
      ])
    })
  })
).pipe(
  Command.withDescription("Check the contracts, and that every unfinished run can go on under this code"),
  Command.withExamples([
    { command: "keyflow check flows.ts --store /srv/runs.db", description: "Run this before a deploy" }
  ])
)
