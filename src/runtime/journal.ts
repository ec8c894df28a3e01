import type { Failure } from "./failure.ts"
import type { Texts } from "./values/fields.ts"

/** One fact about a step. A run's state is a fold over these. */
export type Entry = { readonly path: string } & (
  | { readonly type: "started"; readonly attempt: number }
  /** `retryAt` is absent when no attempt follows. */
  | { readonly type: "failed"; readonly attempt: number; readonly failure: Failure; readonly retryAt?: number }
  /** `arm` is null for `otherwise`. */
  | { readonly type: "chose"; readonly arm: string | null }
  /** The step is given up: it is being undone, and then its fallback or skip applies. */
  | { readonly type: "recovering"; readonly by: "fallback" | "skip"; readonly failure: Failure }
  | { readonly type: "skipped"; readonly failure?: Failure }
  /** Containers, subflows and fallbacks have no `writes`: those are found by going through their steps again. */
  | {
      readonly type: "completed"
      readonly writes?: Texts
      readonly via?: "cache" | "fallback"
      readonly rounds?: number
    }
)

/** An entry, with its place in the journal and its time. */
export type Recorded<Type extends Entry["type"] = Entry["type"]> = Extract<Entry, { readonly type: Type }> & {
  readonly seq: number
  readonly time: number
}

/** All that is known of one path. */
export interface StepRecord {
  /** The `seq` of its first entry. Rollbacks go by this, latest first. */
  readonly first: number
  started?: Recorded<"started">
  failures: Array<Recorded<"failed">>
  chose?: Recorded<"chose">
  recovering?: Recorded<"recovering"> | undefined
  end?: Recorded<"completed" | "skipped">
}

/**
 * What a run has done. Going through a flow again with its journal repeats nothing: that is how a retried
 * subflow goes on from its failed step, and how a rollback finds what to undo.
 */
export class Journal {
  readonly #records = new Map<string, StepRecord>()
  #seq = 0

  recordOf(path: string): StepRecord | undefined {
    return this.#records.get(path)
  }

  append(entry: Entry, time: number): void {
    const recorded = { ...entry, seq: ++this.#seq, time }
    let record = this.#records.get(entry.path)
    if (record === undefined) this.#records.set(entry.path, (record = { first: recorded.seq, failures: [] }))
    switch (recorded.type) {
      case "started":
        record.started = recorded
        record.recovering = undefined
        return
      case "failed":
        record.failures.push(recorded)
        return
      case "chose":
        record.chose = recorded
        return
      case "recovering":
        record.recovering = recorded
        return
      case "skipped":
      case "completed":
        record.end = recorded
    }
  }
}
