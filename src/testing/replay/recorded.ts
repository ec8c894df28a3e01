// Looking things up in a recording: whether a step reads what it read then, and what it gave.
import { isDeepStrictEqual } from "node:util"
import * as Result from "effect/Result"
import * as Schema from "effect/Schema"
import type { Field, Values } from "../../graph/graph.ts"
import { reviveError, type StoredError } from "../../journal/encoding.ts"
import { Failure, invalid } from "../../journal/failure.ts"
import { type Source, sourceAt } from "../../journal/path.ts"
import { type RecordedStep, recordedValue, type Recording, recordingFormat } from "../../journal/recording.ts"
import { type Cell, type Cells, TextCell } from "../../values/cell.ts"
import { codecOf } from "../../values/codec.ts"
import { recastAll } from "../../values/fields.ts"
import type { Problem, Reading } from "../../values/problems.ts"

const { Array: List, Finite, NullOr, optional, Record: Table, String: Text, Struct, Unknown } = Schema
const Json = Table(Text, Unknown)
const Count = NullOr(Finite)
const Usage = Struct({ calls: Finite, inputTokens: Count, outputTokens: Count, cost: Count })
const Step = Struct({
  reads: optional(Table(Text, Text)),
  writes: optional(Json),
  failure: optional(Struct({ path: Text, error: Struct({ kind: Text, fields: Json }), order: Finite })),
  usage: optional(Usage),
  items: optional(List(Unknown))
})
const decode = Schema.decodeUnknownResult(
  Struct({
    format: Schema.Literal(recordingFormat),
    id: Text,
    flow: Text,
    status: Text,
    labels: Table(Text, Text),
    usage: Usage,
    input: Json,
    output: NullOr(Json),
    steps: Table(Text, Step),
    values: Json
  })
)

/** Throws an `InvalidInput` for what is no recording. `name` is what the message calls it. */
export const asRecording = (json: unknown, name = "This"): Recording => {
  const decoded = decode(json)
  if (Result.isSuccess(decoded)) return json as Recording
  const message = `${name} is not a recording that this version of keyflow can read. ${decoded.failure.message}`
  throw invalid("recording", message)
}

/** One recording, as one replay sees it. */
export class Recorded {
  readonly recording: Recording
  /** The recorded value that a cell is known to equal, so that one which many steps read is compared once. */
  readonly #equals = new WeakMap<Cell, Map<Source, boolean>>()

  constructor(recording: Recording) {
    this.recording = recording
  }

  step(path: string): RecordedStep | undefined {
    return Object.hasOwn(this.recording.steps, path) ? this.recording.steps[path] : undefined
  }

  /** The order of an object's keys makes no difference. */
  sameReads(recorded: NonNullable<RecordedStep["reads"]>, reads: Cells): boolean {
    if (Object.keys(recorded).length !== reads.size) return false
    return reads
      .entries()
      .every(([name, cell]) => Object.hasOwn(recorded, name) && this.#isEqual(cell, recorded[name]!))
  }

  #isEqual(cell: Cell, source: Source): boolean {
    const known = this.#equals.get(cell) ?? this.#equals.set(cell, new Map()).get(cell)!
    if (!known.has(source))
      known.set(source, isDeepStrictEqual(JSON.parse(cell.text), recordedValue(this.recording, source)))
    return known.get(source)!
  }

  /** What was written at `path`, as cells of today's schemas, or else how it does not fit them. Nothing is transformed again. */
  cells(path: string, fields: ReadonlyArray<Field>, json: Values): Reading<{ readonly cells: Cells }> {
    const [cells, problems] = [new Map<string, Cell>(), [] as Array<Problem>]
    for (const field of fields) {
      const [{ name }, codec] = [field, codecOf(field.schema)]
      if (Object.hasOwn(json, name)) {
        const cell = new TextCell(codec, JSON.stringify(json[name]))
        const message = codec.checkText(cell.text, { refinements: true })
        if (message !== undefined) problems.push({ kind: "invalid", path: [name], message })
        cells.set(name, cell)
        this.#equals.set(cell, new Map([[sourceAt(path, name), true]]))
      } else if (codec.hasDefault) recastAll([field], new Map()).forEach((cell) => cells.set(name, cell))
      else if (!field.optional) problems.push({ kind: "missing", path: [name], message: "It is missing" })
    }
    return problems.length > 0 ? { problems } : { cells }
  }
}

export const failureIn = ({ path, error }: NonNullable<RecordedStep["failure"]>): Failure =>
  new Failure(path, reviveError(error as StoredError))
