// Work that is made of steps: a subflow, or a program that chooses its steps as it goes.
import * as Cause from "effect/Cause"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import type { FlowGraph, NodeStep, Values, Work } from "../../graph/graph.ts"
import type { Program, ProgramSteps } from "../../graph/model-work.ts"
import { catching, type Failure, failureFrom, failureOf } from "../../journal/failure.ts"
import { givenName, programStepPath, sourceAt, stepPath } from "../../journal/path.ts"
import { type Cell, type Cells, makeCell, readAll } from "../../values/cell.ts"
import { codecOf, jsonOfText, showValues } from "../../values/index.ts"
import { type Call, callOf, enter, type Frame, type KeyContext, outputIn, runFlow } from "../frame.ts"
import type { Lane } from "../lane.ts"
import { cellOf, cellsOf } from "../run-values.ts"
import { fanOut } from "../steps/fan-out.ts"
import {
  begin,
  checkedInput,
  complaintAbout,
  conformedReads,
  give,
  hasSteps,
  invalidRead,
  lenientInput
} from "./contract.ts"
import { timedOut } from "./invoke.ts"

/** Runs the flow that is a node's work. `frame` is the node's own, with whatever the attempt changes. */
export const runSubflow = (call: Call, flow: FlowGraph, frame: Frame): Effect.Effect<Cells, Failure> =>
  Effect.flatMap(
    catching(() => {
      begin(call)
      const context = conformedReads(call, hasSteps(call))
      const isNarrowed = ([name, cell]: [string, Cell]): boolean =>
        cell !== call.reads.get(name) && (call.run.host === undefined || cell.text !== call.reads.get(name)?.text)
      if (call.run.journal !== undefined) give(call, new Map([...context].filter(isNarrowed)), call.reads, true)
      return context
    }),
    (context) => Effect.map(runFlow(flow, context, enter(frame, call.path, call.path)), (keys) => outputIn(keys, flow))
  )

/** Bounds the time that `steps` spend at work. The clock stands still while all of them wait. */
export const withinTime = <A>(
  path: string,
  frame: Frame,
  timeout: number,
  steps: (frame: Frame) => Effect.Effect<A, Failure>
): Effect.Effect<A, Failure> => {
  const { deadlines } = frame.run
  const expired = Deferred.makeUnsafe<never, Failure>()
  const expire = (): void => void Deferred.doneUnsafe(expired, Effect.fail(failureOf(timedOut(path, timeout))))
  const deadline = { at: 0, expire }
  let left = timeout
  const count = (): void => {
    deadline.at = deadlines.now() + left
    deadlines.watch(deadline)
  }
  const lane: Lane = {
    idle: () => {
      left = deadline.at - deadlines.now()
      deadlines.release(deadline)
      frame.lane.idle()
    },
    wake: (proceed) => frame.lane.wake(() => (count(), proceed()))
  }
  count()
  return Effect.ensuring(
    Effect.raceFirst(steps({ ...frame, lane }), Deferred.await(expired)),
    Effect.sync(() => deadlines.release(deadline))
  )
}

/** The call of a program's step. What the program passes on of its own `input` keeps its source. Throws a `Failure`. */
const stepCall = (program: Call, input: Values, step: NodeStep, chosen: Values, frame: Frame): Call => {
  const context: KeyContext = new Map()
  const made: KeyContext = new Map()
  for (const { name, key, schema } of step.reads) {
    if (schema === undefined || !Object.hasOwn(chosen, key)) continue
    const own = Object.hasOwn(input, key) && chosen[key] === input[key] ? program.reads.get(key) : undefined
    try {
      context.set(key, own ?? makeCell(codecOf(schema), chosen[key], Infinity))
      if (own === undefined) made.set(name, context.get(key)!)
    } catch (cause) {
      // One that has begun reads what it was given then.
      if (chosen[key] !== undefined && !program.run.journal?.at(frame.prefix + step.id)?.first)
        throw invalidRead(program.path, key, cause)
    }
  }
  const call = callOf(step, context, frame)
  if (program.run.journal?.at(call.path)?.end === undefined) give(call, made, program.reads)
  return call
}

/** A default may be worked out anew, and a step that goes on after a pause must read what a person was shown. */
const asFirstGiven = ({ run, path, step, reads }: Call): Effect.Effect<Cells> => {
  const place = run.journal?.at(path)
  if (!place?.first || place.end !== undefined) return Effect.succeed(reads)
  const given = cellsOf(step.reads.map(({ name }) => [name, place.own?.get(givenName(name, "model"))]))
  return run.load(new Map([...reads, ...given]))
}

const confirmationOf = ({ run, path }: Call): Effect.Effect<Values | undefined> => {
  const answer = run.journal?.at(path)?.beside("confirm")?.own
  if (answer === undefined) return Effect.undefined
  return Effect.map(run.load(cellsOf(answer)), (cells) =>
    Object.fromEntries(Array.from(cells, ([name, { text }]) => [name, jsonOfText(text)]))
  )
}

/** A class, since an object literal with a getter is slow to make. */
class Written {
  readonly writes: Values
  readonly confirmed: Values | undefined
  readonly #fields: NodeStep["writes"]
  readonly #own: Values

  constructor({ writes: fields }: NodeStep, cells: Cells, confirmed: Values | undefined) {
    this.#fields = fields
    this.#own = readAll(cells)
    this.writes = this.#byKey(this.#own)
    this.confirmed = confirmed
  }

  get json(): Values {
    return this.#byKey(showValues(this.#fields, this.#own))
  }

  #byKey(values: Values): Values {
    return Object.fromEntries(
      this.#fields.filter(({ name }) => Object.hasOwn(values, name)).map(({ name, key }) => [key, values[name]])
    )
  }
}

/** A program's tools are known by their work, since a plan gives them ids of its own. */
const withTools = (frame: Frame, { parts }: Program): Frame =>
  frame.run.journal?.facts.created?.tools === undefined
    ? frame
    : {
        ...frame,
        toolIds: new Map<Work, string>([
          ...(frame.toolIds ?? []),
          ...parts.map(({ step }) => [step.work, step.id] as const)
        ])
      }

/** Runs a program, which goes through its ended steps again without running them, and gives what it returned. */
export const runProgram = Effect.fnUntraced(function* (
  call: Call,
  program: Program,
  outer: Frame
): Effect.fn.Return<unknown, Failure> {
  const { path, run } = call
  begin(call)
  const span = run.traced ? yield* Effect.withFiberSucceed((fiber) => fiber.cache.span) : undefined
  const input = yield* catching(() => (hasSteps(call) ? lenientInput : checkedInput)(call))
  const data = run.journal?.at(path)?.transcript
  const [cell] = data === undefined ? [] : yield* run.reader!.loadAll([cellOf({ source: sourceAt(path, ""), data })])
  const transcript: NonNullable<Call["transcript"]> = (call.transcript = { cell, since: [] })

  const stepsIn = (frame: Frame): ProgramSteps => ({
    path,
    retry: call.step.policy.retry,
    complaint: (writes) => complaintAbout(call, writes),
    annotate: (attributes) => {
      if (span?._tag === "Span") for (const [name, value] of Object.entries(attributes)) span.attribute(name, value)
    },
    perform: Effect.fnUntraced(function* (place, step, chosen, named) {
      const inside = enter(frame, path, stepPath(path, place))
      const inner = yield* catching(() => stepCall(call, input, step, chosen, inside))
      const asksModel = step.id === program.parts[0]?.step.id
      inner.reads = yield* asFirstGiven(inner)
      const result = yield* frame.interpreter.perform(
        Object.assign(inner, { named }, asksModel && { transcript }),
        inside
      )
      if (result.writes === undefined) return { error: result.failure?.error, confirmed: yield* confirmationOf(inner) }
      const writes = yield* run.load(result.writes)
      if (run.host !== undefined && !asksModel) transcript.since.push(...writes.values())
      return new Written(step, writes, yield* confirmationOf(inner))
    }),
    hasBegun: (place, { id }) => Boolean(run.journal?.at(programStepPath(path, place, id))?.first),
    each: (items, concurrency, work) => {
      const results: Array<Effect.Success<ReturnType<typeof work>>> = []
      const one = (index: number, own: Frame): Effect.Effect<unknown, Failure> =>
        asStep(path, () => Effect.map(work(items[index]!, index, stepsIn(own)), (result) => (results[index] = result)))
      return Effect.as(fanOut({ frame, count: items.length, concurrency, work: one }), results)
    }
  })
  return yield* asStep(path, () => program.run(input, stepsIn(withTools(outer, program))))
})

const asStep = (path: string, work: () => Effect.Effect<unknown, unknown, unknown>): Effect.Effect<unknown, Failure> =>
  // The flow's type has made its caller provide what the program needs.
  Effect.catchCause(Effect.suspend(work) as Effect.Effect<unknown, unknown>, (cause) =>
    Cause.hasInterruptsOnly(cause) ? Effect.interrupt : Effect.fail(failureFrom(cause, path))
  )
