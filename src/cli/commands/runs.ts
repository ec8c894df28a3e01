import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Option from "effect/Option"
import { runStatuses } from "../../engine/status.ts"
import { jsonFlag, optionalText } from "../arguments.ts"
import { attempt } from "../refusal.ts"
import { printJson, printLines, tell } from "../report.ts"
import { withStore } from "../open-engine.ts"
import { shellWord } from "../shell.ts"
import { chooseStore, storeAbsence, storeFlag } from "../store.ts"
import { runLines } from "../views/runs.ts"

export const runs = Command.make(
  "runs",
  {
    flow: optionalText("flow", "ID", "Only this flow's runs"),
    status: Flag.Literals("status", runStatuses).pipe(
      Flag.withDescription("Only runs in this status"),
      Flag.optional,
      Flag.map(Option.getOrUndefined)
    ),
    limit: Flag.Int("limit").pipe(
      Flag.withDescription("How many to list (default: 50)"),
      Flag.filter(
        (limit) => limit > 0,
        () => "a number above 0"
      ),
      Flag.withDefault(50)
    ),
    before: optionalText("before", "RUN", "Only runs older than this one"),
    store: storeFlag,
    json: jsonFlag
  },
  ({ store: flag, json, limit, ...filter }) =>
    attempt(async () => {
      const store = chooseStore(flag)
      const found = await withStore(store, (engine) => engine.list({ ...filter, limit: limit + 1 }))
      const page = found.slice(0, limit)
      if (json) printJson(page)
      else printLines(page.length === 0 ? [storeAbsence(store) ?? "No runs."] : runLines(page))
      if (found.length > limit) tell(`There are more: add --before=${shellWord(page.at(-1)!.id)}`)
    })
).pipe(
  Command.withDescription("List stored runs, newest first"),
  Command.withExamples([{ command: "keyflow runs --status paused", description: "See what is waiting" }])
)
