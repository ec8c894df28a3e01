import type { FlowEvent } from "../../index.ts"
import { tell } from "../report.ts"

/** One line for each turn in a run's life. The inspector has the rest. */
export const logRun = (event: FlowEvent): void => {
  const what =
    event.type === "warning"
      ? `warns: ${event.message}`
      : event.type === "run.failed"
        ? `failed: ${event.summary}`
        : /^run\.(.*)/.exec(event.type)?.[1]
  if (what !== undefined) tell(`${new Date(event.time).toISOString()} ${event.flow} ${event.runId} ${what}`)
}
