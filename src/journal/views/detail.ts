// One step, or the run itself, with its values.
import * as Predicate from "effect/Predicate"
import type { ErrorInfo } from "../../graph/error-info.ts"
import type { Values } from "../../graph/graph.ts"
import { Rejected } from "../errors.ts"
import { describeError, type Failure, isFlowError } from "../failure.ts"
import { canForkFrom } from "../inheritance.ts"
import type { Journal } from "../journal.ts"
import { owedIn, type Place } from "../place.ts"
import { type ContextKey, contextOf } from "./context.ts"
import { callsModel, failureAt, type GrowingTimeline, type TimelineStep, triesAt } from "./timeline.ts"
import { readsAt, refusalAt, ShownValues, type TextLookup, writesAt } from "./values.ts"

/** An error with what caused it, outermost first. */
export interface ErrorDetail extends ErrorInfo {
  readonly stack?: string
  /** Of a No: the text that came with it, and who gave it. */
  readonly note?: string
  readonly by?: string
  readonly causes: ReadonlyArray<Pick<ErrorDetail, "_tag" | "message" | "stack">>
}

export interface Attempt {
  readonly attempt: number
  readonly startedAt: number
  readonly endedAt?: number
  readonly error?: ErrorInfo
}

/** Values are by context key and in JSON form. A large one is a `CutValue`. */
export interface StepDetail {
  readonly step: TimelineStep
  readonly reads: Values
  readonly writes: Values
  /** The fields of an answer that said no. */
  readonly refusal?: Values
  readonly error?: ErrorDetail
  readonly attempts: ReadonlyArray<Attempt>
  readonly context: ReadonlyArray<ContextKey>
  readonly forkable: boolean
  /** It is an agent or a plan, or it has called a model. */
  readonly hasConversation: boolean
}

export interface RunDetail {
  readonly input: Values
  /** What its thread carried to it. */
  readonly carried: Values
  readonly output: Values | null
  readonly error: ErrorDetail | null
  /** The steps that a rollback would still have to undo: how many, and the first 20 in its order. */
  readonly owed: { readonly total: number; readonly paths: ReadonlyArray<string> }
  /** The step to fork from, to try again what it failed at. */
  readonly forkFrom?: string
}

export const mostBytes = 100_000
const deepestCause = 8

const stackOf = (error: unknown): { readonly stack?: string } =>
  Predicate.hasProperty(error, "stack") && typeof error.stack === "string" ? { stack: error.stack } : {}

const errorDetail = ({ error, path }: Failure): ErrorDetail => {
  const causes: Array<ErrorDetail["causes"][number]> = []
  for (
    let each = error;
    Predicate.hasProperty(each, "cause") && each.cause !== undefined && causes.length < deepestCause;
  ) {
    each = each.cause
    const { _tag, message } = describeError(each)
    causes.push({ _tag, message, ...(!isFlowError(each) && stackOf(each)) })
  }
  // The stack of one of keyflow's own errors is that of its being read back.
  const stack = !isFlowError(error) && stackOf(error)
  const { note, by } = error instanceof Rejected ? error : {}
  const { _tag, message, path: at } = describeError(error, path)
  return {
    _tag,
    message,
    path: at,
    ...stack,
    ...(note !== undefined && { note }),
    ...(by !== undefined && { by }),
    causes
  }
}

const attemptsOf = (place: Place, step: TimelineStep): ReadonlyArray<Attempt> =>
  triesAt(place).map(({ started, failed }, at, tries) => {
    const endedAt = failed?.time ?? (at === tries.length - 1 ? step.endedAt : undefined)
    return {
      attempt: started.attempt,
      startedAt: started.time,
      ...(endedAt !== undefined && { endedAt }),
      ...(failed && { error: describeError(failed.failure.error, failed.failure.path) })
    }
  })

/** What a step was given and what came of it. */
export const valuesAt = (
  journal: Journal,
  place: Place,
  shown: ShownValues
): Pick<StepDetail, "reads" | "writes" | "refusal" | "error"> => {
  const failure = failureAt(place)
  const refusal = refusalAt(place, place.answered)
  return {
    reads: shown.showAll(readsAt(place).map(({ key, from }) => [key, journal.valueAt(from)])),
    writes: shown.showAll(writesAt(place)),
    ...(refusal.length > 0 && { refusal: shown.showAll(refusal) }),
    ...(failure && { error: errorDetail(failure) })
  }
}

/** Undefined if the run has no step at that path. */
export const detailOf = (timeline: GrowingTimeline, path: string, texts?: TextLookup): StepDetail | undefined => {
  const { journal } = timeline
  const place = path === "" ? undefined : journal.at(path)
  if (place === undefined) return undefined
  const [step, shown] = [{ ...timeline.stepAt(place), steps: [] }, new ShownValues(journal, { texts, mostBytes })]
  return {
    step,
    ...valuesAt(journal, place, shown),
    attempts: attemptsOf(place, step),
    context: contextOf(journal, place, shown),
    forkable: canForkFrom(place),
    hasConversation: place.kind === "program" || callsModel(place)
  }
}

const forkableAround = (place: Place | undefined): Place | undefined =>
  place === undefined || canForkFrom(place) ? place : forkableAround(place.parent)

export const runDetailOf = (journal: Journal, texts?: TextLookup): RunDetail => {
  const { root, created, facts } = journal
  const shown = new ShownValues(journal, { texts, mostBytes })
  const own = (names: object = {}): Values =>
    shown.showAll(Object.keys(names).map((name) => [name, root.own?.get(name)]))
  const ended = facts.status?.type === "ended" ? facts.status : undefined
  const failure = ended === undefined ? facts.rollback?.failure : ended.failure
  const failedAt = failure && (forkableAround(journal.at(failure.path)) ?? root.steps.at(-1))
  return {
    input: own(created.input),
    carried: own(facts.carried?.writes),
    output: ended?.status === "completed" ? shown.showAll(root.keys ?? []) : null,
    error: failure === undefined ? null : errorDetail(failure),
    owed: {
      total: root.owes,
      paths: owedIn(root)
        .slice(0, 20)
        .map(({ path }) => path)
    },
    ...(failedAt && { forkFrom: failedAt.path })
  }
}
