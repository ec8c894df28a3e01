// It imports nothing, so that the inspector's bundle can use it too.

export const unfinishedStatuses = ["pending", "running", "paused"] as const
export const endedStatuses = ["completed", "failed", "cancelled"] as const
export const runStatuses = [...unfinishedStatuses, ...endedStatuses] as const

export type RunStatus = (typeof runStatuses)[number]
export type EndedStatus = (typeof endedStatuses)[number]

export const hasEnded = ({ status }: { readonly status: RunStatus }): boolean =>
  endedStatuses.some((ended) => ended === status)
