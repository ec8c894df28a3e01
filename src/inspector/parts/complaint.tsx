import type { ReactNode } from "react"
import type { ErrorInfo } from "../../graph/error-info.ts"

/** Why a request failed. */
export const Complaint = ({ error }: { error: unknown }): ReactNode =>
  error instanceof Error && (
    <p className="complaint" role="alert">
      {error.message}
    </p>
  )

/** Why a run or a step failed. */
export const Failure = ({ error }: { error: ErrorInfo | null | undefined }): ReactNode =>
  error && (
    <p className="complaint">
      <strong>{error._tag}</strong> {error.message}
    </p>
  )
