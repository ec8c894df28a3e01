import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { MapStep } from "../../graph/graph.ts"
import type { LiveStep } from "../../graph/liveness.ts"
import { catching, type Failure, isRecoverable } from "../failure.ts"
import { enter, type Flowing, type Frame, frontier, type KeyContext, pick, record } from "../frame.ts"
import { errorCell } from "../node/error-write.ts"
import { invalidRead } from "../node/reads.ts"
import { canUndo, rollBack } from "../rollback.ts"
import { type Cell, type Items, itemsOf, ListCell, makeCell, RecordCell } from "../values/cell.ts"
import { codecOf } from "../values/codec.ts"
import { contain, type Finished } from "./container.ts"
import { fanOut } from "./fan-out.ts"
import { writeGathered } from "./gathered.ts"

type Body = (frame: Frame) => Effect.Effect<unknown, Failure>

/** Runs an item whose failure does not fail the map. Gives that failure, once the item is rolled back. */
const skippable = (
  step: MapStep,
  path: string,
  frame: Frame,
  body: Body
): Effect.Effect<Failure | undefined, Failure> => {
  const known = frame.journal?.recordOf(path)
  if (known?.end?.type === "skipped") {
    frame.onRecovery?.()
    return Effect.as(frame.recall === undefined ? Effect.void : Effect.ignore(body(frame)), known.end.failure)
  }
  if (frame.recall !== undefined) {
    return Effect.flatMap(body(frame), () => (known === undefined ? Effect.succeed(undefined) : Effect.fail(frontier)))
  }
  const giveUp = (failure: Failure): Effect.Effect<Failure, Failure> =>
    Effect.map(canUndo(step) ? rollBack(frame, failure, body) : Effect.void, () => {
      record(frame, { type: "skipped", path, failure })
      frame.onRecovery?.()
      if (step.failuresInto === undefined) frame.run.warn(path, `"${path}" failed and was left out.`)
      return failure
    })
  if (known?.recovering !== undefined) return giveUp(known.recovering.failure)
  return Effect.matchEffect(body(frame), {
    onSuccess: () => Effect.succeed(undefined),
    onFailure: (failure) => {
      if (!isRecoverable(failure.error)) return Effect.fail(failure)
      record(frame, { type: "recovering", path, by: "skip", failure })
      return giveUp(failure)
    }
  })
}

const failureCell = (index: number, item: Cell, failure: Failure): Cell =>
  new RecordCell(
    new Map([
      ["index", makeCell(codecOf(Schema.Number), index, Infinity)],
      ["item", item],
      ["error", errorCell(failure)]
    ])
  )

export const runMap = (
  step: MapStep,
  { blocks }: LiveStep,
  context: KeyContext,
  frame: Frame
): Effect.Effect<Flowing, Failure> => {
  const body = blocks[0]!
  const visit = (path: string, items: Items): Effect.Effect<Finished, Failure> => {
    const outerKeys = [...body.reads, ...step.collect.map(({ from }) => from)]
    const rows = Array.from<ReadonlyArray<Cell | undefined> | undefined>({ length: items.length })
    const failures = new Map<number, Cell>()

    const runItem = (index: number, outer: Frame): Effect.Effect<unknown, Failure> => {
      const itemPath = `${path}[${index}]`
      const steps: Body = (around) =>
        Effect.flatMap(
          Effect.try({ try: () => items.at(index), catch: (cause) => invalidRead(itemPath, step.over, cause) }),
          (item) => {
            if (frame.journal !== undefined) item.source ??= `${itemPath}#${step.as}`
            const own = pick(context, outerKeys).set(step.as, item)
            return Effect.map(frame.interpreter.runBlock(body, own, enter(around, path, itemPath)), () => {
              rows[index] = step.collect.map(({ from }) => own.get(from))
            })
          }
        )
      if (step.onItemFailure === "fail") return steps(outer)
      return Effect.map(skippable(step, itemPath, { ...outer, parent: path }, steps), (failure) => {
        if (failure === undefined) return
        rows[index] = undefined
        failures.set(index, failureCell(index, items.at(index), failure))
      })
    }

    const collect = (): Finished => {
      const kept = rows.filter((row) => row !== undefined)
      const gathered = new Map(
        step.collect.map(({ into }, column) => [into, new ListCell(kept.map((row) => row[column]))])
      )
      if (step.failuresInto !== undefined) {
        gathered.set(
          step.failuresInto,
          new ListCell([...failures].toSorted(([a], [b]) => a - b).map(([, cell]) => cell))
        )
      }
      return { flowing: "next", items: items.length, writes: writeGathered(gathered, context, frame, path) }
    }
    return Effect.andThen(
      fanOut({ path, frame, count: items.length, concurrency: step.concurrency, work: runItem }),
      catching(collect)
    )
  }
  return contain(
    step,
    frame,
    pick(context, [step.over]),
    (path) =>
      Effect.flatMap(
        Effect.try({
          try: () => itemsOf(context.get(step.over)!),
          catch: (cause) => invalidRead(path, step.over, cause)
        }),
        (items) => visit(path, items)
      ),
    { as: step.as }
  )
}
