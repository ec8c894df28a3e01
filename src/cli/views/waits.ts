import type { Wait } from "../../engine/run-view.ts"
import { formatTime, oneLine } from "../../progress/text.ts"
import { preview } from "./table.ts"

const wants: Readonly<Record<Wait["kind"], string>> = {
  approval: "an answer",
  signal: "a signal",
  confirm: "confirmation",
  escalation: "a decision"
}

/** What a wait is about: all that whoever answers is given to go by. */
export const waitLines = ({ path, kind, description, deadline, error, reads }: Wait): Array<string> => [
  `"${path}" waits for ${wants[kind]}${deadline === undefined ? "" : ` until ${formatTime(deadline)}`}.`,
  ...(description === undefined ? [] : [`  ${oneLine(description)}`]),
  ...(error === undefined ? [] : [`  ${oneLine(error.message)}`]),
  ...Object.entries(reads).map(([name, value]) => `  ${oneLine(name)}: ${preview(value, 2000)}`)
]
