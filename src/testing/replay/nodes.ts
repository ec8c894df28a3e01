// What becomes of one node in a replay: it gets its recorded result, runs, or is left out.
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import type { NodeStep, Policy } from "../../graph/graph.ts"
import type { Program } from "../../graph/model-work.ts"
import { correctable, questionOf } from "../../graph/side-steps.ts"
import { catching, Failure } from "../../journal/failure.ts"
import { isWithin, patternOf, programStepPath, sidePath, splitLast } from "../../journal/path.ts"
import type { RecordedStep } from "../../journal/recording.ts"
import type { Call, Frame, Interpreter, NodeResult, Performed } from "../../runtime/frame.ts"
import { skipIf } from "../../runtime/node/consent.ts"
import { complete, validate } from "../../runtime/node/contract.ts"
import { perform } from "../../runtime/node/perform.ts"
import { recover } from "../../runtime/node/recover.ts"
import { schemaOfCell } from "../../runtime/node/waits.ts"
import type { Cells } from "../../values/cell.ts"
import { codecOf } from "../../values/codec.ts"
import { failureIn } from "./recorded.ts"
import { changesIn, isUnknown, later, type ProgramState, type Scope, Unknown } from "./state.ts"

/** A program's code cannot go on with an unknown value, so this ends it. */
class ProgramLeftOut extends Data.TaggedError("ProgramLeftOut") {}

/** One node on its way through a replay. */
interface Visit {
  readonly scope: Scope
  readonly call: Call
  readonly frame: Frame
  readonly interpreterIn: (scope: Scope) => Interpreter
  /** Where the recording has it. */
  readonly at: string
  readonly recorded: RecordedStep | undefined
  /** The agent or plan whose own step it is. */
  readonly program: ProgramState | undefined
  /** Set once it has been given its recorded failure. */
  failedAt?: number
}

const withPolicy = (call: Call, policy: Policy): Call => ({ ...call, step: { ...call.step, policy } })

/** The options that say how to make an attempt. No cache is read or filled, and nobody is asked. */
const attemptOptions = ({
  skipIf: _skipIf,
  fallback: _fallback,
  onFailure: _onFailure,
  onCrash: _onCrash,
  confirm: _confirm,
  cache: _cache,
  ...options
}: Policy): Policy => options

/** The options that decide where a run goes, which are today's even for a step that does not run. */
const courseOptions = ({ skipIf, fallback, onFailure, errorInto }: Policy): Policy => ({
  ...(skipIf && { skipIf }),
  ...(fallback && { fallback }),
  ...(onFailure === "skip" && { onFailure }),
  ...(errorInto !== undefined && { errorInto })
})

const hasEffects = ({ policy: { sends, compensate, confirm } }: NodeStep): boolean =>
  Boolean(sends || compensate || confirm)

const leaveOut = ({ scope, call }: Visit): NodeResult => {
  scope.replay.leftOut.push(call.path)
  return complete(call, { writes: new Map(call.step.writes.map(({ name }) => [name, new Unknown()])) }, true)
}

const goStale = (visit: Visit): Performed =>
  Effect.sync(() => {
    visit.scope.replay.stale.add(visit.call.path)
    return leaveOut(visit)
  })

const hasSameReads = ({ scope: { replay }, call, recorded, program }: Visit): boolean => {
  if (recorded === undefined || (program?.diverged && program.isTurn(call))) return false
  if (call.reads.values().some(isUnknown)) return false
  // A step that was turned away before it began has no reads to compare.
  return recorded.reads === undefined
    ? replay.changed.length === 0
    : replay.recorded.sameReads(recorded.reads, call.reads)
}

/** Undefined if it has no result that today's schemas take. Of a failure inside it, that step's own record tells. */
const recall = (visit: Visit): Performed | undefined => {
  const { scope, call, at, recorded: { writes, failure, usage } = {} } = visit
  const { cells } = writes === undefined ? {} : scope.replay.recorded.cells(at, call.step.writes, writes)
  const isOwn = call.step.work.kind !== "flow" || failure?.path === at || failure?.path === sidePath(at, "confirm")
  if (cells === undefined && (failure === undefined || !isOwn)) return undefined
  return Effect.suspend(() => {
    scope.replay.reuse(usage)
    if (cells !== undefined) return Effect.succeed(complete(call, { writes: cells }, true))
    visit.failedAt = failure!.order
    return Effect.fail(failureIn(failure!))
  })
}

/** The reads as whoever confirmed the step corrected them. */
const corrected = ({ scope: { replay }, call, at }: Visit): Cells => {
  const given = replay.recorded.step(sidePath(at, "confirm"))?.writes?.["reads"]
  if (given === undefined) return call.reads
  const fields = correctable(call.step, ({ name }) => schemaOfCell(call.reads.get(name)))
  const { cells = [] } = replay.recorded.cells(sidePath(at, "confirm"), fields, Object(given))
  return new Map([...call.reads, ...[...cells].filter(([name]) => Object.hasOwn(Object(given), name))])
}

/** Lists a step that runs, and what it writes differently. */
const reported = ({ scope, call, at, recorded, program }: Visit, work: Performed): Performed =>
  Effect.suspend(() => {
    const { replay, program: around } = scope
    const since = replay.ran.add(call.path).size
    const isTurn = program?.isTurn(call) ?? false
    return Effect.onExit(work, (exit) =>
      Effect.sync(() => {
        if (
          call.step.work.kind === "program" &&
          !replay.ran
            .values()
            .drop(since)
            .some((path) => isWithin(path, call.path))
        )
          replay.ran.delete(call.path)
        const before = recorded?.writes ?? replay.recorded.step(sidePath(at, "fallback"))?.writes
        const writes = exit._tag === "Success" ? exit.value.writes : undefined
        const changes = writes === undefined ? [] : changesIn(call.path, call.step.writes, before ?? {}, writes)
        const differs = changes.length > 0 || writes === undefined || recorded?.writes === undefined
        if (around !== undefined && (isTurn || !around.isPlan)) around.diverged ||= differs
        // An agent's turn writes only for keyflow. What counts is the calls that it makes, and the answer.
        if (!isTurn || around?.isPlan) replay.changed.push(...changes)
      })
    )
  })

const throughFlow = ({ call, frame, interpreterIn }: Visit, scope: Scope, isNamed: boolean): Performed => {
  const { validate: _, ...options } = attemptOptions(call.step.policy)
  const reads = new Map(call.reads)
  for (const { name, schema } of call.step.reads)
    if (isUnknown(reads.get(name))) reads.set(name, new Unknown(schema && codecOf(schema)))
  const inner = withPolicy({ ...call, reads }, isNamed ? options : {})
  return Effect.tap(perform(inner, { ...frame, interpreter: interpreterIn(scope) }), ({ writes = new Map() }) =>
    catching(() => [...writes.values(), ...reads.values()].some(isUnknown) || validate(call, writes, true))
  )
}

const throughProgram = (visit: Visit, work: Program, scope: Scope, isLive: boolean): Performed => {
  const { call, frame, interpreterIn } = visit
  const [first] = work.parts
  const turn = first && programStepPath(patternOf(call.path), first.place, first.step.id)
  const isTurn = ({ path }: Call): boolean => patternOf(path) === turn
  const program = { path: call.path, isPlan: work.partsAfter !== undefined, isTurn, isLive, diverged: false }
  // The tools that a model calls anew are part of running it.
  const interpreter = interpreterIn({ ...scope, program, follows: scope.follows || isLive })
  const { compensate: _, ...unowed } = attemptOptions(call.step.policy)
  const inner = withPolicy(call, isLive ? attemptOptions(call.step.policy) : unowed)
  const worked = Effect.catch(perform(inner, { ...frame, interpreter }), (failure) =>
    failure.error instanceof ProgramLeftOut ? Effect.succeed(leaveOut(visit)) : Effect.fail(failure)
  )
  return reported(visit, worked)
}

/** Whether a question that a program puts before a step may be passed over, since that step has been named. */
const isWaived = ({ scope, call, program }: Visit): boolean =>
  call.step.work.kind === "confirm" &&
  program !== undefined &&
  scope.replay.live.at(program.isPlan ? program.path : splitLast(call.path)[0]).has("itself")

const decide = (visit: Visit): Performed => {
  const { scope, call, frame, recorded, program } = visit
  const { replay } = scope
  const { work } = call.step
  const named = replay.live.at(call.path, scope.program?.path)
  const isNamed = named.has("itself")
  const guarded = !isNamed && (scope.guarded || hasEffects(call.step))
  const same = hasSameReads(visit)
  const isTurn = program?.isTurn(call) ?? false
  // Naming an agent or a plan asks its model again. Its tools keep their recorded results where they can.
  const isAsked = isNamed || (!guarded && (named.has("around") || (isTurn && program!.isLive)))
  const mayRun = isAsked || (scope.follows && !guarded)
  const canRun = questionOf(call.step) === undefined && work.kind !== "spawn" && work.kind !== "sleep"
  const wasRefused = recorded?.failure?.path === sidePath(visit.at, "confirm")

  const recalled = same && (wasRefused || !canRun || !(isAsked || named.has("inside"))) ? recall(visit) : undefined
  if (recalled !== undefined) return recalled

  const own = same ? { ...visit, call: { ...call, reads: corrected(visit) } } : visit
  // A plan that is written anew may give an old id to another tool.
  const recordedAs = program?.isPlan && program.diverged ? () => undefined : scope.recordedAs
  const inside = { ...scope, guarded, recordedAs }
  if (work.kind === "flow") {
    const isHeldBack = hasEffects(call.step) && guarded && !same && !named.has("inside")
    return isHeldBack ? goStale(visit) : throughFlow(own, inside, isNamed)
  }
  const hasResult = recorded?.writes !== undefined || recorded?.failure !== undefined
  const inTurn = (next: () => Performed): Performed =>
    hasResult ? next() : Effect.flatMap(replay.park(frame, work.kind === "sleep" ? later.slow : later.unrecorded), next)
  return inTurn(() => {
    if (work.kind === "sleep") return Effect.sync(() => complete(call, { writes: new Map() }, true))
    if (isWaived(visit)) {
      const { cells = new Map() } = replay.recorded.cells("", call.step.writes, { approved: true })
      return Effect.sync(() => complete(call, { writes: cells }, true))
    }
    if (work.kind === "program" && (mayRun || named.has("inside")))
      return throughProgram(own, work, inside, isAsked || (mayRun && !same))
    if (!mayRun || !canRun) return goStale(visit)
    return reported(visit, perform(withPolicy(own.call, attemptOptions(call.step.policy)), frame))
  })
}

export const performIn = (scope: Scope, call: Call, frame: Frame, interpreterIn: Visit["interpreterIn"]): Performed =>
  Effect.suspend(() => {
    // Only a step that was named, and so ran, has anything to undo.
    if (call.kind === "undo" || call.run.journal?.at(call.path)?.end !== undefined) return perform(call, frame)
    const at = scope.recordedAs(call.path) ?? ""
    const program = scope.program?.path === frame.parent ? scope.program : undefined
    const visit: Visit = { scope, call, frame, interpreterIn, at, recorded: scope.replay.recorded.step(at), program }
    const { leftOut } = scope.replay
    const since = leftOut.length
    const course = withPolicy(call, courseOptions(call.step.policy))
    const isBlind = call.reads.values().some(isUnknown)
    // A fallback does the work of its node.
    const guarded = scope.guarded || (hasEffects(call.step) && !scope.replay.live.at(call.path).has("itself"))
    const around = course.step.policy.fallback ? { ...frame, interpreter: interpreterIn({ ...scope, guarded }) } : frame
    const { skipIf: test = () => false } = course.step.policy
    const result =
      isBlind && (call.step.work.kind !== "flow" || course.step.policy.skipIf)
        ? Effect.succeed(leaveOut(visit))
        : recover(() => skipIf(test, () => decide(visit))(course, frame))(course, around)
    return Effect.matchEffect(result, {
      onFailure: (failure) =>
        visit.failedAt === undefined
          ? Effect.fail(failure)
          : Effect.andThen(scope.replay.park(frame, visit.failedAt), Effect.fail(failure)),
      onSuccess: (done) =>
        program !== undefined &&
        leftOut.slice(since).some((path) => isWithin(path, call.path)) &&
        isNeeded(done, program)
          ? Effect.fail(new Failure(call.path, new ProgramLeftOut()))
          : Effect.succeed(done)
    })
  })

/** A plan's output is certain if none of it is unknown. An agent's model also hears how a tool with no writes went. */
const isNeeded = ({ writes = new Map() }: NodeResult, { isPlan }: ProgramState): boolean =>
  !isPlan || writes.values().some(isUnknown)
