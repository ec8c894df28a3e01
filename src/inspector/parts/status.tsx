import type { ReactNode } from "react"

export const Status = ({ status }: { status: string }): ReactNode => (
  <span className="status" data-status={status}>
    {status}
  </span>
)
