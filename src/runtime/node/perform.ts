// One node, from the keys that it reads to those that it leaves, through each of its options.
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import type { NodeStep } from "../../graph/graph.ts"
import type { Failure } from "../../journal/failure.ts"
import { readOfGiven, sourceAt } from "../../journal/path.ts"
import type { Place } from "../../journal/place.ts"
import { memoize } from "../../memoize.ts"
import { type Cell, type Cells, isUndefined, makeCell } from "../../values/cell.ts"
import { codecOf } from "../../values/codec.ts"
import { assign, byKey, type Call, type Flowing, type Frame, type KeyContext, type Perform } from "../frame.ts"
import { observe, type StepEnd } from "../observe.ts"
import { allLoaded, cellOf, writesAt } from "../run-values.ts"
import { attempt } from "./attempt.ts"
import { cache } from "./cache.ts"
import { confirm, permit, skipIf } from "./consent.ts"
import { give } from "./contract.ts"
import { breaker, limit } from "./guards.ts"
import { errorWrite, escalate, recover } from "./recover.ts"
import { retry } from "./retry.ts"

/** In the place of `retry`, for a node's first and only attempt. */
const once =
  (next: Perform): Perform =>
  (call, frame) =>
    Effect.catch(next(call, frame), (failure) => {
      call.run.announce(call, { type: "failed", path: call.path, attempt: 1, failure })
      return Effect.fail(failure)
    })

/** Each option wraps those above it, so each retry goes through the breaker and the limit again. */
const withOptions: Perform = (call, frame) => {
  const { run, step } = call
  const { policy, work } = step
  const tools = run.host?.reader.journal.created.tools
  // A node that was cut off is past its first attempt, and may need a person, whatever its options are now.
  const hasBegun = run.journal?.at(call.path) !== undefined
  const mayEscalate = policy.onFailure === "escalate" || hasBegun
  let next = attempt
  if (policy.limit) next = limit(policy.limit, next)
  if (policy.breaker) next = breaker(policy.breaker, next)
  if (policy.retry || mayEscalate || (work.kind === "function" && work.model)) next = retry(next)
  else if (run.journal || run.watched) next = once(next)
  if (policy.cache) next = cache(policy.cache.ttl, next)
  if (policy.confirm) next = confirm(policy.confirm, next)
  if (tools) next = permit(tools, next)
  if (policy.skipIf) next = skipIf(policy.skipIf, next)
  if (policy.fallback || policy.onFailure === "skip" || step.skipsRefusal || hasBegun) next = recover(next)
  if (mayEscalate) next = escalate(next)
  return next(call, frame)
}

const endOf = ({ result, step }: Call): StepEnd | undefined => {
  if (result === undefined) return undefined
  if (result.writes === undefined) return { skipped: true, failure: result.failure }
  return { ...result, writes: byKey(step.writes, result.writes) }
}

const defaulted = memoize(({ reads }: NodeStep) =>
  reads.filter(({ schema, optional }) => schema && !optional && codecOf(schema).hasDefault)
)

/** A default may differ each time, as an id does, so it is journaled like a value that a model chose. */
const giveDefaults = (call: Call): void => {
  const made = new Map<string, Cell>()
  for (const { name, schema } of defaulted(call.step)) {
    const cell = call.reads.get(name)
    // Should the default not fit, the attempt says that the key is absent.
    if (cell === undefined || isUndefined(cell))
      Result.try(() => made.set(name, makeCell(codecOf(schema!), undefined, Infinity)))
  }
  give(call, made, call.reads)
  call.reads = new Map([...call.reads, ...made])
}

const observed: Perform = (call, frame) => {
  if (defaulted(call.step).length > 0) giveDefaults(call)
  if (!call.run.watched) return withOptions(call, frame)
  const { path, kind, step, named } = call
  return observe(
    { frame, path, kind, reads: byKey(step.reads, call.reads), span: named, ending: () => endOf(call) },
    (span) => {
      call.span = span
      return withOptions(call, frame)
    }
  )
}

/** The node's reads, with those that it has been given in place of the context's. A person's come last. */
const withGiven = (reads: Cells, { own = new Map() }: Place): Cells => {
  const given = new Map(reads)
  for (const [name, value] of own) {
    const read = readOfGiven(name)
    if (read !== undefined) given.set(read, cellOf(value))
  }
  return given
}

/** Takes one node to its result, with every option applied. A node that has ended never runs again. */
export const perform: Perform = (call, frame) => {
  const { journal, reader } = call.run
  if (reader === undefined) return observed(call, frame)
  const place = journal?.at(call.path)
  if (place?.end?.type === "skipped") return Effect.succeed({ failure: place.end.failure })
  if (place?.end !== undefined) return Effect.succeed({ writes: writesAt(place, call.step) })
  if (place?.own !== undefined && place.first > 0) call.reads = withGiven(call.reads, place)
  if (allLoaded(call.reads.values())) return observed(call, frame)
  return Effect.flatMap(reader.load(call.reads), (reads) => observed(Object.assign(call, { reads }), frame))
}

/** Performs a node, and puts its result in the context. A skipped node leaves its keys as they were. */
export const runNode = (call: Call, context: KeyContext, frame: Frame): Effect.Effect<Flowing, Failure> =>
  Effect.map(frame.interpreter.perform(call, frame), (result) => {
    if (result.writes !== undefined)
      for (const { name, key } of call.step.writes) assign(context, key, result.writes.get(name))
    else
      for (const [key, cell] of errorWrite(call, result.failure))
        context.set(key, Object.assign(cell, { source: sourceAt(call.path, key) }))
    return "next"
  })
