import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"

/** Where runs belong, when several processes share them out. It is only advice: a run's lease decides who writes it. */
export interface Placement {
  /** False for a process that only starts, answers and watches runs. */
  readonly runsNodes: boolean
  readonly isHere: (id: string) => boolean
  /** Asks the run's runner to look at the store now. A message that is lost costs only the wait for its next poll. */
  readonly tell: (id: string) => void
  /** Calls `hear` for each such message, until the scope closes. */
  readonly listen: (hear: () => void) => Effect.Effect<void, never, Scope.Scope>
  /** Gives this process's share to the others. */
  readonly leave: () => void
}

/** Without a cluster, a run belongs to whichever process asks for it first. */
export const anywhere: Placement = {
  runsNodes: true,
  isHere: () => true,
  tell: () => {},
  listen: () => Effect.void,
  leave: () => {}
}
