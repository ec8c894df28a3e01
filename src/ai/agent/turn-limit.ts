import * as Data from "effect/Data"

/** An agent used all its turns without giving a valid answer. */
export class TurnLimit extends Data.TaggedError("TurnLimit")<{
  readonly path: string
  readonly message: string
  readonly maxTurns: number
}> {
  readonly permanent: boolean = true
}
