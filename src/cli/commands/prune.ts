import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import { endedStatuses } from "../../engine/status.ts"
import { plural } from "../../progress/text.ts"
import { jsonFlag, optionalText } from "../arguments.ts"
import { attempt } from "../refusal.ts"
import { printJson, printLines } from "../report.ts"
import { withStore } from "../open-engine.ts"
import { chooseStore, storeAbsence, storeFlag } from "../store.ts"
import { UsageError } from "../usage-error.ts"

const units = { seconds: 1000, minutes: 60_000, hours: 3_600_000, days: 86_400_000, weeks: 604_800_000 }

/** A bare `m` is refused: whoever meant months would lose runs that are minutes old. */
const toMillis = (age: string): number => {
  const [, count, unit = "?"] = /^(\d+(?:\.\d+)?) *([a-z]+)$/.exec(age.trim()) ?? []
  const [, millis] = Object.entries(units).find(([name]) => unit !== "m" && name.startsWith(unit)) ?? []
  if (millis !== undefined) return Number(count) * millis
  throw new UsageError({
    message: `--older-than takes an age such as "30 days", 12h or 45min, and "${age}" is not one.`
  })
}

export const prune = Command.make(
  "prune",
  {
    olderThan: Flag.String("older-than").pipe(
      Flag.withMetavar("AGE"),
      Flag.withDescription('How long ago a run must have ended, such as "30 days" or 12h')
    ),
    statuses: Flag.Literals("status", endedStatuses).pipe(
      Flag.withDescription("Which runs; may be repeated (default: completed and cancelled)"),
      Flag.atLeast(0)
    ),
    flow: optionalText("flow", "ID", "Only this flow's runs"),
    store: storeFlag,
    json: jsonFlag
  },
  ({ olderThan, statuses, flow, store: flag, json }) =>
    attempt(async () => {
      const filter = { olderThan: toMillis(olderThan), flow, ...(statuses.length > 0 && { statuses }) }
      const store = chooseStore(flag)
      const pruned = await withStore(store, (engine) => engine.prune(filter))
      if (json) printJson({ pruned })
      else printLines([storeAbsence(store) ?? `Deleted ${plural(pruned, "run")}.`])
    })
).pipe(
  Command.withDescription("Delete runs that ended long ago, and give their space back"),
  Command.withExamples([{ command: "keyflow prune --older-than 30d", description: "Keep a month of history" }])
)
