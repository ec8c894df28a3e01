import type { ErrorInfo } from "../graph/error-info.ts"
import type { FlowEvent, Completion } from "../journal/events.ts"
import { formatDuration } from "./duration.ts"
import { oneLine, plural } from "./text/words.ts"

/** Something that went wrong at one path, or that its node remarked on. */
export interface Note {
  readonly kind: "failure" | "retry" | "warning" | "remark"
  readonly path: string
  readonly text: string
}

export const noteMarks: Readonly<Record<Note["kind"], string>> = { failure: "✗", retry: "↻", warning: "!", remark: "·" }

export const pausedMark = "‖"

const note = (kind: Note["kind"], path: string, text: string): Note => ({
  kind,
  path: oneLine(path),
  text: oneLine(text)
})

/** A note stands beside its path, so the message need not repeat it. */
const reasonOf = ({ path, message }: ErrorInfo): string => message.replace(`"${path}" failed: `, "")

/** An error is noted where it arose, and not again at each container that it passes through. */
export const noteOf = (event: FlowEvent): Note | undefined => {
  switch (event.type) {
    case "warning":
      return note("warning", event.path, event.message)
    case "note":
      return note("remark", event.path, event.message)
    case "attempt.failed":
      return event.retryIn === undefined
        ? note("failure", event.path, reasonOf(event.error))
        : note(
            "retry",
            event.path,
            `attempt ${event.attempt + 1} in ${formatDuration(event.retryIn)}: ${reasonOf(event.error)}`
          )
    case "node.failed":
      return event.error.path === event.path ? note("failure", event.path, reasonOf(event.error)) : undefined
    case "node.skipped":
      return event.error?.path === event.path ? note("failure", event.path, reasonOf(event.error)) : undefined
    default:
      return undefined
  }
}

/** What a finished step has to say for itself, such as `3 rounds`. */
export const describeOutcome = ({
  kind,
  arm,
  items,
  rounds,
  via
}: Omit<Completion, "writes"> & { readonly kind: string }): string => {
  if (via === "person") return "from a person"
  if (via !== undefined) return `from ${via}`
  if (kind === "spawn") return "spawned"
  if (arm !== undefined) return `→ ${oneLine(arm)}`
  if (items !== undefined) return plural(items, "item")
  return rounds === undefined ? "" : plural(rounds, "round")
}
