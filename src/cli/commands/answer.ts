import * as Argument from "effect/cli/Argument"
import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"
import { currentUser } from "../answering/offer.ts"
import { jsonFlag, moduleArgument, optionalText, runArgument } from "../arguments.ts"
import { driveOne } from "../drive.ts"
import { readJson } from "../input.ts"
import { loadDurable } from "../load.ts"
import { reserveStdout } from "../process.ts"
import { attempt } from "../refusal.ts"
import { chooseStore, storeFlag } from "../store.ts"

export const answer = Command.make(
  "answer",
  {
    module: moduleArgument,
    run: runArgument,
    path: Argument.String("path").pipe(Argument.withDescription("The path of the wait")),
    answer: Argument.String("answer").pipe(Argument.withDescription("JSON, @file, or @- for standard input")),
    by: optionalText("by", "NAME", "Who answers (default: your user name)"),
    store: storeFlag,
    json: jsonFlag
  },
  Effect.fnUntraced(function* ({ run: id, path, by = currentUser(), json, ...options }) {
    if (json) reserveStdout()
    const value = yield* readJson(options.answer, "The answer")
    const module = yield* loadDurable(options.module, { forStoredRun: true })
    yield* attempt(() =>
      driveOne({ module, store: chooseStore(options.store), json, by }, async (engine) => {
        await engine.answer(id, path, value, { by, json: true })
        return id
      })
    )
  })
).pipe(
  Command.withDescription("Answer a wait, and carry the run on"),
  Command.withExamples([
    { command: `keyflow answer expenses.ts march signOff '{"approved":true}'`, description: "Approve" }
  ])
)
