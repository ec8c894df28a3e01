// Answers to waits, and messages for signals.
import * as Effect from "effect/Effect"
import type { FlowGraph, NodeStep } from "../../graph/graph.ts"
import { answerFields, confirmStep, correctable, questionOf, rolesWithin } from "../../graph/side-steps.ts"
import { schemasOf } from "../../graph/signature.ts"
import { Forbidden, InvalidInput, InvalidWrite } from "../../journal/errors.ts"
import { catching, describeError } from "../../journal/failure.ts"
import { Journal } from "../../journal/journal.ts"
import { armPath, isPattern, lastPart, patternOf, splitLast, stepOfWait } from "../../journal/path.ts"
import type { Place } from "../../journal/place.ts"
import type { Answer, Settlement } from "../../runtime/host.ts"
import { acceptInput, decodeFields } from "../../runtime/input.ts"
import { judgeAnswer, schemaOfCell } from "../../runtime/node/waits.ts"
import { cellsOf, rolesAt, signalsOf, stepsOf, type ValueReader } from "../../runtime/run-values.ts"
import type { Cells } from "../../values/cell.ts"
import { toTexts } from "../../values/fields.ts"
import type { Core } from "../core.ts"
import {
  AlreadyAnswered,
  AmbiguousWait,
  type FlowChanged,
  type NoSuchRun,
  NoSuchWait,
  type UnknownFlow
} from "../errors.ts"
import type { StoreError } from "../store.ts"
import { loadEntries } from "../stored-run.ts"
import { loadFitting } from "./control.ts"
import { sameTexts } from "./start.ts"

/** Who gives an answer, and in what form. */
export interface AnswerOptions {
  /** Who answers. It is journaled, and goes to the key that the node's `record` names. */
  readonly by?: string | undefined
  /** The roles of whoever answers, checked against the wait's `role`. Without this the caller is trusted. */
  readonly roles?: ReadonlyArray<string> | undefined
  /** The value is in JSON form, in which a date or a bigint is a string. */
  readonly json?: boolean | undefined
  /** Only checks the answer, and stores nothing. Use it to show a form's errors. */
  readonly dryRun?: boolean | undefined
}

/** Who sends a message, and in what form. */
export interface SendOptions extends Omit<AnswerOptions, "dryRun"> {
  /** A message with the id of an earlier one to the same run is dropped, so sending can be retried. */
  readonly id?: string | undefined
}

export type AnswerError =
  | NoSuchRun
  | UnknownFlow
  | FlowChanged
  | NoSuchWait
  | AlreadyAnswered
  | AmbiguousWait
  | Forbidden
  | InvalidInput
  | StoreError

/** The patterns at which a node can wait. `.with` keeps a node's work, so that finds it under any id. */
const patternsOf = (flow: FlowGraph, node: NodeStep): ReadonlyArray<string> => {
  const questions = [...stepsOf(flow)].filter(([, step]) => step.kind === "node" && questionOf(step) !== undefined)
  const named = questions.filter(([, step]) => step.id === node.id)
  const found =
    named.length > 0 ? named : questions.filter(([, step]) => step.kind === "node" && step.work === node.work)
  return found.map(([pattern]) => pattern)
}

const pathOf = (runId: string, flow: FlowGraph, node: NodeStep): Effect.Effect<string, NoSuchWait | AmbiguousWait> => {
  const places = patternsOf(flow, node)
  const [path] = places
  if (path === undefined) {
    const message = `The flow "${flow.id}" has no approval or signal "${node.id}".`
    return Effect.fail(new NoSuchWait({ runId, path: node.id, message }))
  }
  if (places.length === 1 && !isPattern(path)) return Effect.succeed(path)
  const message = `"${node.id}" can wait at more than one path (${places.join(", ")}). Answer it by its path.`
  return Effect.fail(new AmbiguousWait({ runId, path, message }))
}

/** Whether the run is past a path, or can still come to it, or never can. */
const prospectOf = (flow: FlowGraph, journal: Journal, path: string): "past" | "ahead" | "never" => {
  if (journal.facts.rollback !== undefined) return "past"
  for (let inner = path; inner !== "";) {
    const [outer, last] = splitLast(inner)
    const [place, around, step] = [journal.at(inner), journal.at(outer), stepsOf(flow).get(patternOf(outer))]
    if (place?.end !== undefined || (place?.kind === "item" && place.recovering !== undefined)) return "past"
    if (last.kind === "index") {
      const [index, count] = [last.index!, step?.kind === "loop" ? step.max : (around?.started?.count ?? Infinity)]
      if (index >= count) return "never"
      if (around?.kind === "loop" && index < (around.children?.at(-1)?.index ?? 0)) return "past"
    }
    if (last.kind === "name" && around?.chose !== undefined && inner !== armPath(outer, around.chose.arm))
      return around.kind === "race" ? "past" : "never"
    inner = outer
  }
  return "ahead"
}

const requireRoles = (
  path: string,
  needed: Iterable<string>,
  roles: AnswerOptions["roles"]
): Effect.Effect<void, Forbidden> => {
  const role = roles && Array.from(needed).find((each) => !roles.includes(each))
  return role === undefined
    ? Effect.void
    : Effect.fail(new Forbidden({ path, message: `Only someone with the role "${role}" may answer "${path}".` }))
}

const accept = Effect.fnUntraced(function* (
  core: Core,
  step: NodeStep,
  value: unknown,
  subject: string,
  { by, json }: AnswerOptions
) {
  const fields = answerFields(step)
  const cells = yield* acceptInput(
    fields,
    json ? yield* decodeFields(fields, value, subject, { asPublished: true }) : value,
    subject,
    core.maxValueBytes
  )
  const given: Answer = { writes: toTexts(cells), by, at: core.now(), schemas: schemasOf(fields) }
  return { cells, given }
})

/** What a question showed when it was asked. */
const readsAt = (reader: ValueReader<StoreError>, place: Place | undefined): Effect.Effect<Cells, StoreError> =>
  reader.load(
    cellsOf(Object.entries(place?.started?.reads ?? {}).map(([name, { from }]) => [name, reader.journal.valueAt(from)]))
  )

/** The question at a path, and for one that keyflow asks beside a node, that node. */
const questionAt = Effect.fnUntraced(function* (reader: ValueReader<StoreError>, path: string) {
  const found = yield* reader.nodeAt(path)
  const kind = found && questionOf(found)?.kind
  if (found === undefined || kind === undefined) return undefined
  if (kind === "approval" || kind === "signal") return { step: found, kind }
  const [outer] = splitLast(path)
  const [step, reads] = [(yield* reader.nodeAt(outer))!, yield* readsAt(reader, reader.journal.at(path))]
  const asked =
    kind === "escalation"
      ? found
      : confirmStep(
          step,
          correctable(step, ({ name }) => schemaOfCell(reads.get(name)))
        )
  return { step: asked, kind, node: { step, path: outer, reads } }
})

export const answer = Effect.fnUntraced(function* (
  core: Core,
  runId: string,
  target: string | NodeStep,
  value: unknown,
  options: AnswerOptions
): Effect.fn.Return<void, AnswerError> {
  const { store, worker, texts } = core
  const { row, journal, flow } = yield* loadFitting(core, runId)
  const path = typeof target === "string" ? target : yield* pathOf(runId, flow, target)
  const notOpen = (why: string): Effect.Effect<never, NoSuchWait | StoreError> =>
    Effect.flatMap(store.waits(runId), (waits) => {
      const others = waits.map((wait) => wait.path).filter((other) => other !== path)
      const hint =
        others.length === 0 ? "" : ` Open: ${others.slice(0, 10).join(", ")}${others.length > 10 ? ", …" : ""}.`
      return Effect.fail(
        new NoSuchWait({ runId, path, message: `The run "${runId}" ${why} ${JSON.stringify(path)}.${hint}` })
      )
    })

  const at = stepOfWait(path)
  const [place, prospect] = [journal.at(at), prospectOf(flow, journal, at)]
  // Only the whole journal has what a plan's question was, or a confirmation showed, once the steps around it have ended.
  const isForgotten = prospect === "past" && !stepsOf(flow).has(patternOf(at))
  const known = isForgotten ? Journal.whole(yield* loadEntries(store, runId)) : journal
  const reader = texts.readerOf(flow, known)
  const question = isPattern(at) ? undefined : yield* questionAt(reader, at)
  const early = question?.kind === "signal" && prospect === "ahead" && at === path
  if (question === undefined || (place?.waiting === undefined && prospect !== "past" && !early))
    return yield* notOpen(question?.kind === "signal" ? "can never come to" : "has no wait at")

  const { step, kind, node } = question
  yield* requireRoles(path, rolesAt(flow, at, step), options.roles)
  const subject = `The answer to "${path}"`
  const { cells, given } = yield* accept(core, step, value, subject, options)
  const escalates = kind === "escalation" ? node : undefined
  if (escalates !== undefined && cells.get("action")?.read() === "supply")
    yield* requireRoles(path, rolesWithin(escalates.step), options.roles)
  if (place !== undefined && journal.waits.has(place) && (escalates ?? step.policy.validate) !== undefined) {
    const call = { step, path: at, reads: node?.reads ?? (yield* readsAt(reader, place)) }
    yield* Effect.mapError(
      catching(() => judgeAnswer(call, escalates, cells, given)),
      ({ error }) => {
        const reason = (error instanceof InvalidWrite && error.complaint) || describeError(error).message
        return new InvalidInput({ path: at, field: "", message: `${subject} is refused: ${reason}` })
      }
    )
  }

  if (options.dryRun) return
  const settled = yield* store.settle(runId, path, JSON.stringify(given), early ? "early" : "answer", given.at)
  if (settled.outcome === "not open") return yield* notOpen("is no longer waiting at")
  if (settled.outcome === "taken") {
    const first: Settlement = JSON.parse(settled.settlement)
    if (first.writes === undefined) return yield* notOpen("is past the deadline of")
    const same = sameTexts(first.writes, given.writes)
    if (!same || first.by !== given.by) {
      const by = first.by === undefined ? "" : `, by ${first.by}`
      const message = `"${path}" of the run "${runId}" has ${same ? "already been given this" : "been given another"} answer${by}.`
      return yield* new AlreadyAnswered({
        runId,
        path,
        message,
        at: first.at,
        ...(first.by !== undefined && { by: first.by })
      })
    }
  }
  worker.wake(row)
})

export const send = Effect.fnUntraced(function* (
  core: Core,
  runId: string,
  target: string | NodeStep,
  value: unknown,
  options: SendOptions
): Effect.fn.Return<void, Exclude<AnswerError, AlreadyAnswered>> {
  const { row, flow } = yield* loadFitting(core, runId)
  const signal = typeof target === "string" ? target : lastPart(patternsOf(flow, target)[0] ?? target.id)
  const steps = signalsOf(flow, signal)
  const [step] = steps
  const about = { runId, path: signal }
  if (step === undefined)
    return yield* new NoSuchWait({
      ...about,
      message: `The flow "${flow.id}" has no signal ${JSON.stringify(signal)}.`
    })
  if (new Set(steps.map((each) => JSON.stringify(schemasOf(answerFields(each))))).size > 1)
    return yield* new AmbiguousWait({
      ...about,
      message: `The flow "${flow.id}" has signals named "${signal}" that take different values. Give each its own id.`
    })
  const roles = Array.from(stepsOf(flow)).flatMap(([pattern, each]) =>
    each.kind === "node" && steps.includes(each) ? rolesAt(flow, pattern, each) : []
  )
  yield* requireRoles(signal, roles, options.roles)
  const { given } = yield* accept(core, step, value, `The message for "${signal}"`, options)
  const sent = yield* core.store.send(runId, { signal, id: options.id, body: JSON.stringify(given) }, given.at)
  if (sent === "ended")
    return yield* new NoSuchWait({ ...about, message: `The run "${runId}" has ended, and takes no more messages.` })
  core.worker.wake(row)
})
