import * as Data from "effect/Data"

/** One broken rule. */
export interface Problem {
  readonly sentence: string
  /** The ids, and names of arms, that lead from the top of the flow to the step. Empty for the flow itself. */
  readonly path: ReadonlyArray<string>
  readonly key?: string
}

/** A flow or node was defined against the rules. Its message has one line for each problem. */
export class BrokenContract extends Data.TaggedError("BrokenContract")<{
  readonly problems: ReadonlyArray<Problem>
  readonly message: string
}> {
  constructor(problems: ReadonlyArray<Problem>) {
    super({ problems, message: problems.map(({ sentence }) => sentence).join("\n") })
  }
}
