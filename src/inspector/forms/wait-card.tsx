import type { ReactNode } from "react"
import type { Wait } from "../../engine/run-view.ts"
import { post, runPath } from "../client/api.ts"
import { Failure } from "../parts/complaint.tsx"
import { Value } from "../parts/value.tsx"
import { labelOf, moment } from "../parts/words.ts"
import type { JsonSchema } from "./control.ts"
import { SchemaForm } from "./schema-form.tsx"

/** An escalation's three actions as plain choices, of which only one asks for values. */
const escalationForm = ({ properties, $defs = {} }: JsonSchema): JsonSchema => {
  const option = (title: string, action: string, more = {}): JsonSchema => ({
    title,
    type: "object",
    properties: { action: { const: action }, ...more },
    required: ["action", "writes"]
  })
  const given = properties?.["writes"]
  const struct = [given, ...(given?.anyOf ?? [])].find((each) => each?.properties !== undefined)
  const writes = struct ? { ...struct, title: "Result" } : { const: {} }
  const anyOf = [
    option("Try again", "retry"),
    option("Enter the result myself", "supply", { writes }),
    option("Give up", "giveUp")
  ]
  return { title: "What should happen?", anyOf, $defs }
}

export const waitTitle = ({ kind, path, description }: Wait): string => {
  const name = labelOf(path.slice(path.lastIndexOf("/") + 1).replace(/[:[].*/, ""))
  if (kind === "escalation") return `“${name}” failed`
  return /:confirm[^/]*$/.test(path) ? `May “${name}” go ahead?` : (description ?? name)
}

interface Props {
  readonly runId: string
  readonly wait: Wait
  readonly mayAnswer: boolean
  readonly onAnswered: () => void
  /** Says where the wait is. */
  readonly children: ReactNode
}

export const WaitCard = ({ runId, wait, mayAnswer, onAnswered, children }: Props): ReactNode => {
  const { path, kind, description, reads, answer, since, deadline, role } = wait
  const title = waitTitle(wait)
  const send = async (value: unknown): Promise<void> => {
    await post(runPath(runId, "answers"), { path, value })
    onAnswered()
  }
  return (
    <article className="card wait" aria-label={title}>
      <h2>{title}</h2>
      <p className="quiet">
        {children} · asked {moment(since)}
        {deadline !== undefined && <strong> · answer by {moment(deadline)}</strong>}
      </p>
      {description !== title && description && <p>{description}</p>}
      <Failure error={wait.error} />
      {Object.keys(reads).length > 0 && (
        <div className="reads">
          <Value value={reads} plain />
        </div>
      )}
      {mayAnswer ? (
        <SchemaForm schema={kind === "escalation" ? escalationForm(answer) : answer} action="Send answer" send={send} />
      ) : (
        <p>You may not answer this.{role !== undefined && ` It is for the role “${role}”.`}</p>
      )}
    </article>
  )
}
