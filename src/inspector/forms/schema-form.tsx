import { type ReactNode, useState } from "react"
import { useSubmit } from "../client/use-submit.ts"
import { Complaint } from "../parts/complaint.tsx"
import { controlOf, type JsonSchema } from "./control.ts"
import { type Draft, valueOf } from "./draft.ts"
import { Field } from "./field.tsx"

interface Props {
  readonly schema: JsonSchema
  /** The button's text. */
  readonly action: string
  readonly send: (value: unknown) => Promise<void>
}

export const SchemaForm = ({ schema, action, send }: Props): ReactNode => {
  // Effect describes a struct with no fields as any object or array.
  const isEmpty = schema.properties === undefined && schema.$ref === undefined && schema.title === undefined
  const control = controlOf(isEmpty ? { type: "object", properties: {} } : schema)
  const [draft, setDraft] = useState<Draft>()
  const { submit, state, error } = useSubmit(() => send(valueOf(control, draft, "")))
  const label = control.kind === "choice" ? (schema.title ?? "") : ""
  return (
    <form onSubmit={submit}>
      <Field control={control} label={label} draft={draft} onChange={setDraft} />
      <Complaint error={error} />
      <button className="primary" aria-disabled={state !== "ready"}>
        {state === "sent" ? "Sent" : action}
      </button>
    </form>
  )
}
