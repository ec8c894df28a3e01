// What a node reads and writes: checking both, and journaling where they come from.
import * as Result from "effect/Result"
import type * as Types from "effect/Types"
import { ErrorInfo } from "../../graph/error-info.ts"
import type { Read, Values, Write } from "../../graph/graph.ts"
import { isRecord } from "../../graph/side-steps.ts"
import { schemasOf } from "../../graph/signature.ts"
import type { ByName, Data, ReadTrail, StepEntry } from "../../journal/entries.ts"
import { InvalidRead, InvalidWrite } from "../../journal/errors.ts"
import { describeError, Failure, failureOf, thrown } from "../../journal/failure.ts"
import { givenName, sourceAt } from "../../journal/path.ts"
import type { Value } from "../../journal/place.ts"
import { type Cell, type Cells, isUndefined, keep, makeCell, readAll, recast } from "../../values/cell.ts"
import { codecOf, Misfit } from "../../values/codec.ts"
import { FieldMisfit, toCells } from "../../values/fields.ts"
import type { Call, KeyContext, NodeResult, Subject } from "../frame.ts"
import type { RunState } from "../run-state.ts"

export const invalidRead = (path: string, key: string, cause: unknown): Failure => {
  const reason = cause instanceof Misfit ? cause.message : "Its schema threw"
  return failureOf(new InvalidRead({ path, key, message: `"${path}" cannot read "${key}". ${reason}.` }))
}

const conformed = (read: Read, cell: Cell, value: unknown): unknown => {
  if (read.schema === undefined || cell.codec === codecOf(read.schema)) return value
  return value === undefined && read.optional ? undefined : codecOf(read.schema).conform(value)
}

const eachRead = ({ step, path, reads }: Subject, use: (read: Read, cell: Cell) => void): void => {
  for (const read of step.reads) {
    const cell = reads.get(read.name)
    try {
      if (cell !== undefined) use(read, cell)
      else if (!read.optional) throw new Misfit("It is absent")
    } catch (cause) {
      throw invalidRead(path, read.key, cause)
    }
  }
}

/** A node's input, checked against its own schemas: a fresh copy, but for the keys that it `takes`. Throws a `Failure`. */
export const checkedInput = (call: Subject, takes?: ReadonlyArray<string>): Values => {
  const input: Record<string, unknown> = {}
  eachRead(call, (read, cell) => {
    input[read.name] = conformed(read, cell, cell.take && takes?.includes(read.key) ? cell.take() : cell.read())
  })
  return input
}

/** The input for `skipIf` and a fallback, which must also see a value that the node's refinements refuse. */
export const lenientInput = (call: Subject): Values => {
  try {
    return checkedInput(call)
  } catch {
    return Object.fromEntries(Array.from(call.reads, ([name, cell]) => [name, cell.read()]))
  }
}

/** Whether a subflow or program has taken a step, and so its reads have passed its schemas. */
export const hasSteps = ({ run, path }: Call): boolean =>
  run.journal?.at(path)?.children?.some(({ side }) => side === undefined) ?? false

/**
 * A node's reads as its own schemas see them: what a subflow starts with, and a question shows. Throws a `Failure`, unless
 * they have `passed` before: a refinement such as "is in the future" may have held only then.
 */
export const conformedReads = (call: Subject, passed = false): KeyContext => {
  const context: KeyContext = new Map()
  eachRead(call, (read, cell) => {
    if (read.schema === undefined || cell.codec === codecOf(read.schema)) return void context.set(read.name, cell)
    if (read.optional && isUndefined(cell)) return
    const codec = codecOf(read.schema)
    let own: Cell
    try {
      own = recast(codec, cell)
    } catch (misfit) {
      if (!passed) throw misfit
      own = Result.getOrElse(
        Result.try(() => keep(codec, cell.read(), Infinity)),
        () => cell
      )
    }
    context.set(read.name, Object.assign(own, { source: cell.source }))
  })
  return context
}

export const invalidWrite = (path: string, key: string, reason: string): Failure =>
  failureOf(new InvalidWrite({ path, key, message: `"${path}" cannot write "${key}". ${reason}.` }))

/** What a node returned, as cells that passed its schemas and its `validate`. Throws a `Failure`. */
export const acceptWrites = (call: Call, returned: unknown): Cells => {
  const values = typeof returned === "object" && returned !== null ? (returned as Values) : {}
  let writes: Cells
  try {
    writes = toCells(call.step.writes, values, call.run.maxValueBytes)
  } catch (error) {
    if (!(error instanceof FieldMisfit)) throw error
    throw invalidWrite(call.path, (error.field as Write).key, error.message)
  }
  validate(call, writes, false)
  return writes
}

/** Why the node would refuse these writes, if it would. A `validate` that throws is a fault, and is thrown on. */
export const complaintAbout = (call: Call, writes: unknown): string | undefined => {
  try {
    acceptWrites(call, writes)
    return undefined
  } catch (failure) {
    if (!(failure instanceof Failure && failure.error instanceof InvalidWrite)) throw failure
    return failure.error.complaint ?? failure.error.message
  }
}

/** Applies the node's business rule. Throws a `Failure`. */
export const validate = (call: Subject, writes: Cells, permanent: boolean): void => {
  const { path, step } = call
  if (step.policy.validate === undefined) return
  let complaint: unknown
  try {
    complaint = step.policy.validate(readAll(writes), lenientInput(call))
  } catch (cause) {
    throw thrown(path, cause, "validate")
  }
  if (complaint === undefined) return
  if (typeof complaint !== "string")
    throw thrown(path, new TypeError("It must return a string or undefined."), "validate")
  throw failureOf(
    new InvalidWrite({ path, complaint, permanent, message: `"${path}" did not pass validate: ${complaint}` })
  )
}

/** Writes with the record of who answered, wherever the node has one. */
export const signed = ({ step }: Subject, writes: Cells, by: string | undefined, at: number): Cells => {
  const records = toCells(
    step.writes.filter(isRecord),
    Object.fromEntries(step.writes.map(({ name }) => [name, { by: by ?? null, at: new Date(at) }])),
    Infinity
  )
  return new Map([...writes, ...records])
}

export const errorCell = ({ error, path }: Failure): Cell =>
  makeCell(codecOf(ErrorInfo), describeError(error, path), Infinity)

const isInline = (held: Value | undefined, cell: Cell): boolean =>
  held !== undefined && "data" in held && typeof held.data === "string" && held.data === cell.text

/** Where each cell came from. `cells` are by a step's own names, and `reads` gives the keys of those that have another. */
export const readTrail = (run: RunState, cells: Cells, reads: ReadonlyArray<Read> = []): ReadTrail => {
  const trail: Record<string, ReadTrail[string]> = {}
  for (const [name, cell] of cells) {
    const from = cell.source ?? ""
    trail[name] =
      run.host === undefined || isInline(run.journal?.valueAt(from), cell)
        ? { from }
        : { hash: run.fingerprint(cell), from }
  }
  for (const { name, key } of reads) if (key !== name && cells.has(name)) trail[name] = { key, ...trail[name]! }
  return trail
}

/** Marks cells as made at `path`, and gives them as the journal is to hold them. */
export const keepAt = (run: RunState, path: string, cells: Cells, near?: Cells): ByName<Data> => {
  const kept: Record<string, Data> = {}
  for (const [name, cell] of cells) {
    cell.source = sourceAt(path, name)
    kept[name] = run.keep(cell, near)
  }
  return kept
}

/** Journals values that a step reads and no step wrote, unless they are journaled already. With `narrows`, each stands for the value that it was made from. */
export const give = ({ run, path }: Call, cells: Cells, near: Cells, narrows = false): void => {
  if (run.journal === undefined || cells.size === 0) return
  const given = new Map(Array.from(cells, ([name, cell]) => [givenName(name, "model"), cell]))
  // Until a step has begun, what it was given before a restart counts for nothing, and may differ.
  const place = run.journal.at(path)
  const known = place?.first ? place.own : undefined
  if (given.keys().every((name) => known?.has(name)))
    given.forEach((cell, name) => (cell.source = sourceAt(path, name)))
  else {
    const replaces = Object.fromEntries(Array.from(given, ([name, { source }]) => [name, source!]))
    run.record({ type: "given", path, writes: keepAt(run, path, given, near), ...(narrows && { replaces }) })
  }
}

/** Every node makes two entries, and setting their fields costs far less than spreading them in. */
type Draft<Type> = Types.Mutable<Extract<StepEntry, { readonly type: Type }>>

/** Journals an attempt's start, unless it is one that goes on after a pause. */
export const begin = (call: Call): void => {
  const { run, path, kind, step, attempt } = call
  const { journal } = run
  if (journal === undefined ? !run.watched : journal.at(path)?.started?.attempt === attempt) return
  const { compensate, sends } = step.policy
  const entry: Draft<"started"> = { type: "started", path, kind, attempt }
  if (journal !== undefined) entry.reads = readTrail(run, call.reads, step.reads)
  if (compensate) entry.undoable = true
  if (call.alone) entry.alone = true
  if (sends) entry.sends = true
  run.announce(call, entry)
}

/** Ends a node well. Its writes are journaled if they are its `own`, and not those of steps inside it. */
export const complete = (call: Call, result: NodeResult & { readonly writes: Cells }, own: boolean): NodeResult => {
  const { run, path, step } = call
  if (run.journal !== undefined) {
    const { writes, via } = result
    const entry: Draft<"completed"> = { type: "completed", path }
    if (via) entry.via = via
    // A model node's writes repeat what its model was sent, such as a file.
    const sent = call.transcript?.cell
    if (own) entry.writes = keepAt(run, path, writes, sent ? new Map([...call.reads, ["", sent]]) : call.reads)
    if (own && run.host !== undefined && writes.size > 0) entry.schemas = schemasOf(step.writes)
    const sets: Record<string, string | null> = {}
    for (const { name, key } of step.writes) sets[key] = writes.get(name)?.source ?? null
    if (step.writes.length > 0) entry.sets = sets
    run.record(entry)
  }
  return (call.result = result)
}
