import type { StepContext } from "../../graph/graph.ts"
import type { RunState } from "../run-state.ts"

export interface Attempt {
  readonly signal: AbortSignal
  readonly over: boolean
}

/** The `step` that user code gets. Its costly parts are made only when they are read. */
export const stepContext = (run: RunState, path: string, attempt: number, state: Attempt): StepContext =>
  new LazyStep(run, path, attempt, state)

class LazyStep implements StepContext {
  readonly runId: string
  readonly path: string
  readonly attempt: number
  readonly #run: RunState
  readonly #state: Attempt

  constructor(run: RunState, path: string, attempt: number, state: Attempt) {
    this.runId = run.id
    this.path = path
    this.attempt = attempt
    this.#run = run
    this.#state = state
  }

  get signal(): AbortSignal {
    return this.#state.signal
  }

  get idempotencyKey(): string {
    return this.#run.idempotencyKey(this.path)
  }

  get emit(): (chunk: unknown) => void {
    return (chunk) => {
      if (!this.#state.over) this.#run.emit({ type: "chunk", path: this.path, attempt: this.attempt, chunk })
    }
  }
}
