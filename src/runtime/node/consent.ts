// Whether a node is to run at all: by its own `skipIf`, by the rights of the run, and by a person's yes.
import * as Effect from "effect/Effect"
import type { Confirm, Values } from "../../graph/graph.ts"
import { confirmStep, correctable } from "../../graph/side-steps.ts"
import { Forbidden } from "../../journal/errors.ts"
import { failureOf, thrown } from "../../journal/failure.ts"
import { givenName } from "../../journal/path.ts"
import type { Cells } from "../../values/cell.ts"
import { type Call, type Perform, performBeside, sideCall } from "../frame.ts"
import { keepAt, lenientInput } from "./contract.ts"
import { skip } from "./recover.ts"
import { partsOf, schemaOfCell } from "./waits.ts"

export const skipIf =
  (test: (input: Values) => unknown, next: Perform): Perform =>
  (call, frame) => {
    if (call.run.journal?.at(call.path)?.first) return next(call, frame)
    const holds = (): unknown => {
      const answer = test(lenientInput(call))
      // A promise is truthy, and would say yes every time.
      if (answer instanceof Promise) throw new TypeError("It must return a boolean, not a promise.")
      return answer
    }
    return Effect.flatMap(Effect.try({ try: holds, catch: (cause) => thrown(call.path, cause, "skipIf") }), (skips) =>
      skips ? Effect.succeed(skip(call, undefined)) : next(call, frame)
    )
  }

/** A tool is a node that a model calls, or one that `sends`. The run may use only these. */
export const permit =
  (tools: ReadonlyArray<string>, next: Perform): Perform =>
  (call, frame) => {
    const { step, path } = call
    const id = frame.toolIds?.get(step.work) ?? (step.policy.sends ? step.id : undefined)
    if (id === undefined || tools.includes(id)) return next(call, frame)
    return Effect.fail(
      failureOf(new Forbidden({ path, message: `Whoever started this run may not use the tool "${id}".` }))
    )
  }

/** From here on the node reads what a person corrected, and so does its undoing. */
const correct = (call: Call, corrected: Cells): void => {
  const { run, path, reads } = call
  const given = new Map(Array.from(corrected, ([name, cell]) => [givenName(name, "person"), cell]))
  const replaces = Array.from(corrected.keys(), (name) => [givenName(name, "person"), reads.get(name)?.source])
  if (run.journal !== undefined)
    run.record({ type: "given", path, writes: keepAt(run, path, given, reads), replaces: Object.fromEntries(replaces) })
  call.reads = new Map([...reads, ...corrected])
}

export const confirm = (asking: true | Confirm, next: Perform): Perform =>
  Effect.fnUntraced(function* (call, frame) {
    const { step, run, path } = call
    const place = run.journal?.at(path)
    const isCorrected = step.reads.some(({ name }) => place?.own?.has(givenName(name, "person")))
    if (place?.started !== undefined || isCorrected) return yield* next(call, frame)
    const when = asking !== true && place?.beside("confirm") === undefined ? asking.when : undefined
    const asks = async (): Promise<boolean> => when === undefined || when(lenientInput(call))
    if (!(yield* Effect.tryPromise({ try: asks, catch: (cause) => thrown(path, cause, "confirm.when") })))
      return yield* next(call, frame)
    const fields = correctable(step, ({ name }) => schemaOfCell(call.reads.get(name)))
    const answer = yield* performBeside(sideCall(call, "confirm", "confirm", confirmStep(step, fields)), frame, path)
    // In format 1, the question of a tool that escalates was a step that a no skipped. Only a yes lets a node run.
    if (answer.writes === undefined) return answer.failure ? yield* Effect.fail(answer.failure) : skip(call, undefined)
    const corrected = partsOf((yield* run.load(answer.writes)).get("reads"), fields)
    if (corrected.size > 0) correct(call, corrected)
    return yield* next(call, frame)
  })
