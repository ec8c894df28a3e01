import * as Data from "effect/Data"
import type { ErrorInfo } from "../graph/error-info.ts"

interface Placed {
  /** The path of the step where it happened. Empty for the run itself. */
  readonly path: string
  readonly message: string
}

/** The input does not fit the flow's schemas. No node has run. */
export class InvalidInput extends Data.TaggedError("InvalidInput")<
  Placed & {
    readonly field: string
    /** Everything that is wrong, up to 20 things, each with the keys and indices that lead to it. */
    readonly problems?: ReadonlyArray<{ readonly path: ReadonlyArray<string | number>; readonly message: string }>
  }
> {}

/** A value does not meet the refinements of the node that reads it. */
export class InvalidRead extends Data.TaggedError("InvalidRead")<Placed & { readonly key: string }> {
  readonly permanent: boolean = true
}

/** A node's result does not fit its schemas, cannot be kept exactly, or drew a `complaint` from `validate`. */
export class InvalidWrite extends Data.TaggedError("InvalidWrite")<
  Placed & { readonly key?: string; readonly complaint?: string; readonly permanent?: boolean }
> {}

/** User code threw or rejected; `cause` is what it threw. */
export class NodeFailed extends Data.TaggedError("NodeFailed")<Placed & { readonly cause: unknown }> {}

/** An attempt took longer than its `timeout`, given here in milliseconds. */
export class NodeTimeout extends Data.TaggedError("NodeTimeout")<Placed & { readonly timeout: number }> {}

/** The node was not tried, because its circuit breaker is open. */
export class BreakerOpen extends Data.TaggedError("BreakerOpen")<Placed & { readonly breaker: string }> {}

/** A loop with `onLimit: "fail"` used all its rounds. */
export class LoopLimit extends Data.TaggedError("LoopLimit")<Placed & { readonly max: number }> {
  readonly permanent: boolean = true
}

/** The flow or a person said no, as with `arm.fail(reason)`. `note` is what the person wrote, and `by` who. */
export class Rejected extends Data.TaggedError("Rejected")<
  Placed & { readonly reason: string; readonly note?: string; readonly by?: string }
> {
  readonly permanent: boolean = true
}

/** A question got no answer before its `deadline`. */
export class WaitExpired extends Data.TaggedError("WaitExpired")<Placed> {
  readonly permanent: boolean = true
}

/** The node was cut off in flight, and is not run again unless a person says so. */
export class Crashed extends Data.TaggedError("Crashed")<Placed> {
  readonly permanent: boolean = true
}

/** A node was still running when its time to stop was over, so its effect may come after its undoing. */
export class OutcomeUnknown extends Data.TaggedError("OutcomeUnknown")<Placed> {
  readonly permanent: boolean = true
}

/** The run's `budget` has no room for a model call. No retry, fallback or skip applies. */
export class BudgetExceeded extends Data.TaggedError("BudgetExceeded")<
  Placed & {
    /** The budget is in money, and the model has no prices. A larger one would not help. */
    readonly lacksPrices?: true
  }
> {
  readonly permanent: boolean = true
}

/** Whoever started the run may not use this tool, or whoever answers lacks the role. */
export class Forbidden extends Data.TaggedError("Forbidden")<Placed> {
  readonly permanent: boolean = true
}

/** The run was cancelled; `cause` is the signal's reason. */
export class Cancelled extends Data.TaggedError("Cancelled")<Placed & { readonly cause?: unknown }> {
  readonly permanent: boolean = true
}

/** Some steps could not be undone. `cause` is the error that began the rollback. */
export class RollbackFailed extends Data.TaggedError("RollbackFailed")<
  Placed & {
    readonly cause: unknown
    readonly notUndone: ReadonlyArray<{ readonly path: string; readonly error: ErrorInfo }>
  }
> {
  readonly permanent: boolean = true
}

/** The errors that keyflow adds to a flow's own. */
export type FlowError =
  | InvalidInput
  | InvalidRead
  | InvalidWrite
  | NodeFailed
  | NodeTimeout
  | BreakerOpen
  | LoopLimit
  | Rejected
  | WaitExpired
  | Crashed
  | OutcomeUnknown
  | BudgetExceeded
  | Forbidden
  | Cancelled
  | RollbackFailed

/**
 * Marks an error as one that no retry can mend. Any error with `permanent: true` counts.
 *
 * @example
 * if (response.status === 404) throw permanent(new Error("No such order"))
 */
export const permanent = <E extends object>(error: E): E & { readonly permanent: true } =>
  Object.assign(error, { permanent: true as const })
