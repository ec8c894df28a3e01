// What every step that holds other steps does with the context of its block, and with the journal.
import * as Effect from "effect/Effect"
import type { NodeStep, Step } from "../../graph/graph.ts"
import type { Data, Effects, Gathered, Recorded } from "../../journal/entries.ts"
import type { Completion } from "../../journal/events.ts"
import { catching, type Failure } from "../../journal/failure.ts"
import { type Source, sourceAt } from "../../journal/path.ts"
import type { Place } from "../../journal/place.ts"
import { type Cell, type Cells, ListCell, RecordCell, withinLimit } from "../../values/cell.ts"
import { Misfit } from "../../values/codec.ts"
import { assign, type Flowing, type Frame, type KeyContext } from "../frame.ts"
import { invalidWrite, readTrail } from "../node/contract.ts"
import { observe } from "../observe.ts"
import type { RunState } from "../run-state.ts"
import { cellOf } from "../run-values.ts"

/** Does to a context what the journal says that a step did. */
export const restoreKeys = ({ keys }: Place, context: KeyContext): void =>
  keys?.forEach((value, key) => assign(context, key, value === null ? undefined : cellOf(value)))

/** How a container finished. `writes` are the keys that it put together itself. */
export interface Finished extends Pick<Completion, "arm" | "items" | "rounds"> {
  readonly flowing: Flowing
  readonly writes?: Cells
}

/** A key that is put together from others is kept as their sources. */
const effectsOf = (run: RunState, path: string, cells: Cells): Effects => {
  const [writes, gathered, hashes, sets] = [{}, {}, {}, {}] as [
    Record<string, Data>,
    Record<string, Gathered>,
    Record<string, string>,
    Record<string, Source>
  ]
  const note = (name: string, cell: Cell): Source => {
    const sourceOf = (part: Cell, suffix: string | number): Source => part.source ?? note(`${name}.${suffix}`, part)
    if (cell instanceof ListCell) gathered[name] = cell.items.map((item, at) => (item ? sourceOf(item, at) : null))
    else if (cell instanceof RecordCell)
      gathered[name] = Object.fromEntries(Array.from(cell.fields, ([field, part]) => [field, sourceOf(part, field)]))
    else writes[name] = run.keep(cell)
    return (cell.source = sourceAt(path, name))
  }
  for (const [key, cell] of cells) {
    sets[key] = note(key, cell)
    if (run.host !== undefined) hashes[key] = run.fingerprint(cell)
  }
  return { writes, gathered, hashes, sets }
}

/** Writes the keys that a container put together, each held to the size limit. Throws a `Failure`. */
const writeKeys = (writes: Cells, context: KeyContext, { run }: Frame, path: string): void => {
  for (const [key, cell] of writes) {
    try {
      context.set(key, withinLimit(cell, run.maxValueBytes))
    } catch (error) {
      throw error instanceof Misfit ? invalidWrite(path, key, error.message) : error
    }
  }
}

/** Journals and reports a container. One that has completed only leaves its keys. */
export const contain = (
  step: Exclude<Extract<Step, { readonly id: string }>, NodeStep>,
  context: KeyContext,
  frame: Frame,
  unloaded: Cells,
  body: (path: string, reads: Cells) => Effect.Effect<Finished, Failure>,
  details?: (reads: Cells) => Pick<Recorded<"started">, "as" | "count" | "resets">
): Effect.Effect<Flowing, Failure> => {
  const { run } = frame
  const path = frame.prefix + step.id
  const place = run.journal?.at(path)
  if (place?.end !== undefined) {
    restoreKeys(place, context)
    return Effect.succeed(place.end.type === "completed" && place.end.leaves ? "end" : "next")
  }

  let ending: Omit<Finished, "flowing"> | undefined
  const finish = ({ flowing, ...details }: Finished): Flowing => {
    const { arm: _, writes, ...counts } = details
    if (writes !== undefined) writeKeys(writes, context, frame, path)
    if (run.journal !== undefined) {
      const effects = writes?.size ? effectsOf(run, path, writes) : undefined
      run.record({ type: "completed", path, ...counts, ...(flowing === "end" && { leaves: true }), ...effects })
    }
    ending = details
    return flowing
  }
  const journaled = (reads: Cells): Effect.Effect<Flowing, Failure> => {
    const own = run.journal && details?.(reads)
    // A deploy may have changed which keys a loop resets, and the journal must know that to go on from a round.
    if (
      run.journal !== undefined &&
      (place?.started === undefined || String(own?.resets) !== String(place.started.resets))
    )
      run.record({ type: "started", path, kind: step.kind, attempt: 1, reads: readTrail(run, reads), ...own })
    return Effect.flatMap(body(path, reads), (finished) => catching(() => finish(finished)))
  }
  return Effect.flatMap(run.load(unloaded), (reads) =>
    run.watched
      ? observe({ frame, path, kind: step.kind, reads, ending: () => ending }, () => journaled(reads))
      : journaled(reads)
  )
}
