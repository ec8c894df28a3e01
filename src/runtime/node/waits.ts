// Steps that wait: for an answer, a message or a time.
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { BrokenContract } from "../../graph/broken-contract.ts"
import type { Field, KeySchema, Question, Retry, Values } from "../../graph/graph.ts"
import { needsEngine } from "../../graph/sentences.ts"
import { answerFields, questionOf, sideStep } from "../../graph/side-steps.ts"
import { schemasOf } from "../../graph/signature.ts"
import type { Recorded } from "../../journal/entries.ts"
import { InvalidWrite, Rejected, WaitExpired } from "../../journal/errors.ts"
import { catching, Failure, failureOf, report, thrown } from "../../journal/failure.ts"
import { waitPath } from "../../journal/path.ts"
import { finalFailure } from "../../journal/place.ts"
import { type Cell, type Cells, readAll } from "../../values/cell.ts"
import { fromTexts } from "../../values/fields.ts"
import { jsonSchemaOf } from "../../values/index.ts"
import { keySchemaFor } from "../../values/codec.ts"
import { fieldsIn } from "../../values/struct-codec.ts"
import {
  type Call,
  type Frame,
  type NodeResult,
  performBeside,
  type Performed,
  sideCall,
  type Subject
} from "../frame.ts"
import type { Answer, Host, Settlement } from "../host.ts"
import { cutShort, waitFor } from "../lane.ts"
import { rolesAt } from "../run-values.ts"
import {
  begin,
  checkedInput,
  complete,
  conformedReads,
  invalidWrite,
  lenientInput,
  signed,
  validate
} from "./contract.ts"
import { paced } from "./retry.ts"

export const needsHost = ({ path }: Call): Effect.Effect<never, Failure> =>
  Effect.fail(new Failure(path, new BrokenContract([{ sentence: needsEngine(`"${path}"`), path: [] }])))

export const schemaOfCell = (cell: Cell | undefined): KeySchema | undefined => cell?.codec && keySchemaFor(cell.codec)

/** The fields of a struct that has been checked, each as a cell. They are not checked or transformed again. */
export const partsOf = (struct: Cell | undefined, fields: ReadonlyArray<Field>): Cells =>
  fieldsIn(struct?.text ?? "{}", fields)

/** The error for an answer that says no to what the node requires. Its note is whatever text came with it. */
export const rejection = ({ path, step }: Subject, answer: Cells, by?: string): Rejected | undefined => {
  const required = questionOf(step)?.require
  if (required === undefined || answer.get(required)?.read() !== false) return undefined
  const reason = `"${path}" was answered with "${required}" false.`
  const texts = Object.entries(readAll(answer)).filter(
    (entry): entry is [string, string] => typeof entry[1] === "string" && entry[1] !== ""
  )
  const note = texts.map(([name, text]) => (texts.length === 1 ? text : `${name}: ${text}`)).join("\n")
  return new Rejected({ path, reason, message: reason, ...(note !== "" && { note }), ...(by !== undefined && { by }) })
}

type Signer = Pick<Answer, "by" | "at">

const complaint = (path: string, words: string): Failure =>
  failureOf(new InvalidWrite({ path, complaint: words, message: words }))

/** The writes that the answer to an escalation gives its node. Throws a `Failure`. */
export const suppliedWrites = (node: Subject, answer: Cells, { by, at }: Signer): Cells => {
  const fields = answerFields(node.step)
  const given = partsOf(answer.get("writes"), fields)
  const missing = fields.find(({ name, optional }) => !optional && !given.has(name))
  if (missing !== undefined) throw invalidWrite(node.path, missing.name, "It is missing")
  return signed(node, given, by, at)
}

/** The writes of an answer that passes the question's rules. A no is not judged. `node` is the one that it escalates. Throws a `Failure`. */
export const judgeAnswer = (call: Subject, node: Subject | undefined, answer: Cells, signer: Signer): Cells => {
  const writes = signed(call, answer, signer.by, signer.at)
  if (node === undefined) {
    if (rejection(call, answer) === undefined) validate(call, writes, false)
  } else if (answer.get("action")?.read() === "supply") {
    const supplied = suppliedWrites(node, answer, signer)
    if (rejection(node, supplied) === undefined) validate(node, supplied, false)
  } else if (answer.has("writes")) throw complaint(call.path, 'Only the action "supply" takes writes.')
  return writes
}

/** What `judgeAnswer` asks of an escalation's `writes`, in JSON Schema. */
const supplyRule = ({ step }: Subject): Values => ({
  if: { properties: { action: { const: "supply" } } },
  // oxlint-disable-next-line unicorn/no-thenable -- It is JSON Schema's keyword.
  then: { required: answerFields(step).some(({ optional }) => !optional) ? ["writes"] : [] },
  else: { properties: { writes: false } }
})

/**
 * Opens the wait, unless it is open. A failure around it may have closed it, or cut its step short. It is then journaled
 * again, since a map that wakes goes only to the items in which the journal has something open.
 */
const open = (call: Call, host: Host, question: Question, wait: string, afresh: boolean): Recorded<"waiting"> => {
  const { path, step, run } = call
  const { journal } = host.reader
  const place = journal.at(path)!
  const same = place.waiting?.wait === wait ? place.waiting : undefined
  const isOpen = same !== undefined && place.isOpen && journal.waits.has(place) && !afresh
  // After a crash or a deploy it is shown anew, as today's code would ask it.
  if (isOpen && host.pausedAt > 0) return same
  const reads = conformedReads(call, same !== undefined)
  if (!isOpen) {
    const after = (pause: number | undefined): number | undefined =>
      pause === undefined ? undefined : Math.ceil(run.now + pause)
    const [until, remindAt] = same
      ? [same.until, same.remindAt]
      : [after(question.deadline), after(question.remindAfter)]
    const schemas =
      question.kind === "approval" || question.kind === "signal" ? schemasOf(answerFields(step)) : undefined
    run.announce(call, {
      type: "waiting",
      path,
      wait,
      ...(until !== undefined && { until }),
      ...(remindAt !== undefined && { remindAt }),
      ...(schemas && { schemas })
    })
  }
  const waiting = place.waiting!
  const asked = { kind: question.kind, role: rolesAt(run.flow, path, step)[0], description: step.description, reads }
  host.open(
    wait,
    {
      ...asked,
      answer: { ...jsonSchemaOf(answerFields(step)), ...(call.escalates && supplyRule(call.escalates.node)) },
      since: waiting.time,
      deadline: waiting.until,
      failure: call.escalates?.failure
    },
    afresh
  )
  return waiting
}

const notifyRetry: Retry = { kind: "times", times: 3 }

/** A notice that cannot be sent leaves the question open: it can still be found and answered. */
const sendNotice = (
  call: Call,
  frame: Frame,
  { notify }: Question,
  wait: string,
  reminder: boolean
): Effect.Effect<void> => {
  if (notify === undefined) return Effect.void
  const step = sideStep(
    call.step,
    {
      kind: "function",
      run: (_, context) => notify.run(lenientInput(call), Object.assign(context, { wait, reminder }))
    },
    { policy: paced(notify.timeout, notify.retry ?? notifyRetry) }
  )
  const notice = sideCall({ ...call, path: wait }, reminder ? "reminder" : "notify", "notify", step)
  if (finalFailure(call.run.journal?.at(notice.path), frame.since) !== undefined) return Effect.void
  return Effect.match(performBeside(notice, frame, call.path), {
    onSuccess: () => {},
    onFailure: (failure) => call.run.warn(wait, `Nobody was told that "${wait}" is waiting: ${report(failure).summary}`)
  })
}

/** Turns a settlement into the node's writes, or throws a `Failure`. Undefined if the answer does not pass. */
const apply = (call: Call, host: Host, wait: string, settlement: Settlement): NodeResult | undefined => {
  const { path, step, run } = call
  if (settlement.writes === undefined)
    throw failureOf(new WaitExpired({ path, message: `"${path}" got no answer before its deadline.` }))
  // A wait that is opened again may still have a message that another has taken since.
  if (settlement.message !== undefined && !host.take(settlement.message)) return undefined
  const { by, at } = settlement
  const answer = fromTexts(answerFields(step), settlement.writes)
  const judged = Result.try(() => {
    if (Result.isFailure(Result.try(() => readAll(new Map([...answer].filter(([name]) => name !== "reads"))))))
      throw invalidWrite(path, "answer", "It was stored for another schema")
    return judgeAnswer(call, call.escalates?.node, answer, settlement)
  })
  if (Result.isFailure(judged)) {
    const { failure } = judged
    if (!(failure instanceof Failure && failure.error instanceof InvalidWrite)) throw failure
    // An early answer cannot be judged when it is given, and code can change after any answer.
    run.warn(wait, `An answer to "${wait}" was thrown away, and it is open again: ${report(failure).summary}`)
    return undefined
  }
  const refused = rejection(call, answer, by)
  const refusal = refused && { refusal: host.writer.keepAll(answer) }
  run.announce(call, { type: "answered", path, wait, at, ...(by !== undefined && { by }), ...refusal })
  if (refused !== undefined) throw failureOf(refused)
  return complete(call, { writes: judged.success }, true)
}

/** Opens a wait, tells of it, and takes the node's writes from its answer. A signal takes the oldest message. */
export const ask = Effect.fnUntraced(function* (
  call: Call,
  frame: Frame,
  question: Question
): Effect.fn.Return<NodeResult, Failure> {
  const { run, path, step } = call
  const { host } = run
  if (host === undefined) return yield* needsHost(call)
  const { mail } = host
  const wait = waitPath(path, call.attempt)
  const nextMessage = (): Answer | undefined =>
    question.kind === "signal" && !mail.settlements.has(wait) ? mail.nextMessage(step.id) : undefined
  begin(call)

  // Nobody can be answering a wait that was never opened, so the store need not decide between the two.
  for (let message; run.journal?.at(path)?.waiting?.wait !== wait && (message = nextMessage()) !== undefined;) {
    const queued = message
    const result = yield* catching(() => apply(call, host, wait, queued))
    if (result !== undefined) return result
  }

  const { until = Infinity, remindAt = Infinity } = yield* catching(() => open(call, host, question, wait, false))
  const inTime = (): Answer | undefined => {
    const message = nextMessage()
    return message !== undefined && message.at < until ? message : undefined
  }
  const arrival = mail.until(() => mail.settlements.has(wait) || inTime() !== undefined)
  let notices = [-Infinity, remindAt]
  for (;;) {
    const settlement = mail.settlements.get(wait)
    if (settlement !== undefined) {
      const result = yield* catching(
        () => apply(call, host, wait, settlement) ?? void open(call, host, question, wait, true)
      )
      if (result !== undefined) return result
    }
    const [message, noticeAt = Infinity, ...later] = [inTime(), ...notices]
    if (message !== undefined || run.now >= until) yield* host.settle(wait, message ?? {})
    else if (run.now < noticeAt) yield* waitFor(frame, Math.min(noticeAt, until), arrival)
    else {
      yield* cutShort(frame, until, arrival, (own) => sendNotice(call, own, question, wait, later.length === 0))
      notices = later
    }
  }
})

type WakeAt = (input: Values, now: number) => number

const wakeTimeOf = (call: Call, wakeAt: WakeAt): number => {
  const input = checkedInput(call)
  try {
    const until = Math.ceil(wakeAt(input, call.run.now))
    if (!Number.isFinite(until)) throw new RangeError("It must give a valid date.")
    return until
  } catch (cause) {
    throw thrown(call.path, cause, "until")
  }
}

/** Waits for a time that is journaled, so that a restart does not begin the sleep anew. */
export const sleep = (call: Call, frame: Frame, wakeAt: WakeAt): Performed => {
  const { path, run } = call
  const end = catching(() => {
    begin(call)
    const place = run.journal?.at(path)
    const until = place?.waiting?.until ?? wakeTimeOf(call, wakeAt)
    // As with a question, a sleep that was cut short is journaled again.
    if (place?.waiting !== undefined && place.isOpen) return until
    run.announce(call, { type: "waiting", path, wait: path, until })
    return until
  })
  return Effect.map(
    Effect.flatMap(end, (until) => waitFor(frame, until)),
    () => complete(call, { writes: new Map() }, true)
  )
}
