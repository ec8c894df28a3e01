import * as Data from "effect/Data"

/** A map in a plan has more items than `maxExecutions` leaves room for. None of them has begun. */
export class ExecutionLimit extends Data.TaggedError("ExecutionLimit")<{
  readonly path: string
  readonly message: string
  readonly maxExecutions: number
}> {
  readonly permanent: boolean = true
}
