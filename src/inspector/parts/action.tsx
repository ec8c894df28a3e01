import type { ReactNode } from "react"
import { useSubmit } from "../client/use-submit.ts"
import { Complaint } from "./complaint.tsx"

interface Props {
  readonly send: () => Promise<void>
  /** Asked first, of an action that cannot be taken back. */
  readonly question?: string
  readonly children: ReactNode
}

export const Action = ({ send, question, children }: Props): ReactNode => {
  const { submit, state, error } = useSubmit(send)
  return (
    <>
      <button
        type="button"
        aria-disabled={state !== "ready"}
        onClick={(event) => state === "ready" && (question === undefined || confirm(question)) && submit(event)}
      >
        {children}
      </button>
      <Complaint error={error} />
    </>
  )
}
