// Whether a stored run fits today's code. It is compared only when the flow's signature is not the one that it last ran under.
import * as Effect from "effect/Effect"
import type { Field, FlowGraph } from "../graph/graph.ts"
import { answerFields, questionOf } from "../graph/side-steps.ts"
import { schemasOf, signatureOf } from "../graph/signature.ts"
import type { Stored } from "../journal/entries.ts"
import { Comparison, type StoredValues } from "../journal/comparison.ts"
import { describeError } from "../journal/failure.ts"
import { Journal } from "../journal/journal.ts"
import { stepOfWait } from "../journal/path.ts"
import type { Settlement } from "../runtime/host.ts"
import { signalsOf } from "../runtime/run-values.ts"
import { codecOf } from "../values/codec.ts"
import { FlowChanged, type NoSuchRun } from "./errors.ts"
import type { LongTexts } from "./long-texts.ts"
import { stepAside } from "./mailbox.ts"
import type { Inbox, StoreError, StoreService } from "./store.ts"
import { loadEntries, type StoredRun } from "./stored-run.ts"

interface Sources {
  readonly store: StoreService
  readonly texts: LongTexts
}

/** Refinements are run again only under a schema that is known to differ: one may hold only at the time of writing. */
export const misfitOf = (
  texts: LongTexts,
  { fields, values, schemas }: StoredValues,
  { name, schema, optional }: Field
): Effect.Effect<string | undefined, StoreError> => {
  const stored = Object.hasOwn(values, name) ? (values[name] as Stored) : undefined
  if (stored === undefined) return Effect.succeed(optional ? undefined : "None was stored")
  const before = schemas?.[name]
  if (before === schemasOf(fields)[name]) return Effect.undefined
  return Effect.map(texts.lookUp([stored]), (textOf) =>
    codecOf(schema).checkText(textOf(stored), { refinements: before !== undefined })
  )
}

/** What no longer fits of a whole journal, and of the answers and messages that its run has accepted. */
export const differencesOf = Effect.fnUntraced(function* (
  texts: LongTexts,
  flow: FlowGraph,
  journal: Journal,
  inbox?: Inbox
): Effect.fn.Return<ReadonlyArray<string>, StoreError> {
  const reader = texts.readerOf(flow, journal)
  const comparison = new Comparison(journal, flow)
  // Comparing a program's steps may find more programs.
  for (const place of comparison.chosen) {
    const step = yield* Effect.catchDefect(reader.nodeAt(place.path), (cause) =>
      Effect.sync(() => {
        comparison.differs(`"${place.parent!.path}" cannot go on. ${describeError(cause).message}`)
        return undefined
      })
    )
    comparison.chosenStep(place, step)
  }
  const accepted = (what: string, text: string, fields: ReadonlyArray<Field> | undefined): void => {
    const settlement: Settlement = JSON.parse(text)
    if (settlement.writes === undefined) return
    if (fields === undefined) return comparison.differs(`${what} has been accepted, and nothing waits for it any more.`)
    const subject = (name: string): string => `${what} has a "${name}" that`
    comparison.values.push({ subject, fields, values: settlement.writes, schemas: settlement.schemas })
  }
  for (const [wait, { body }] of inbox?.settlements ?? []) {
    const step = yield* Effect.catchDefect(reader.nodeAt(stepOfWait(wait)), () => Effect.undefined)
    accepted(`The answer to "${wait}"`, body, step && questionOf(step) && answerFields(step))
  }
  for (const { signal, body } of inbox?.messages ?? []) {
    const [step] = signalsOf(flow, signal)
    if (signal !== stepAside) accepted(`A message for "${signal}"`, body, step && answerFields(step))
  }
  for (const stored of comparison.values) {
    for (const field of stored.fields) {
      const misfit = yield* misfitOf(texts, stored, field)
      if (misfit !== undefined) comparison.differs(`${stored.subject(field.name)} does not fit. ${misfit}.`)
    }
  }
  return comparison.differences
})

export const refuseDifferences = (
  runId: string,
  flow: FlowGraph,
  differences: ReadonlyArray<string>
): Effect.Effect<void, FlowChanged> => {
  const message = `The run "${runId}" does not fit version ${flow.version} of "${flow.id}" as it is now. ${differences.join(" ")}`
  return differences.length === 0 ? Effect.void : Effect.fail(new FlowChanged({ runId, differences, message }))
}

export const requireFit = Effect.fnUntraced(function* (
  { store, texts }: Sources,
  { row: { id, key }, journal }: StoredRun,
  flow: FlowGraph
): Effect.fn.Return<void, FlowChanged | NoSuchRun | StoreError> {
  if (journal.facts.signature === signatureOf(flow)) return
  const [entries, inbox] = [yield* loadEntries(store, id), yield* store.inbox({ id, key, epoch: 0 })]
  yield* refuseDifferences(id, flow, yield* differencesOf(texts, flow, Journal.whole(entries), inbox))
})
