import * as Result from "effect/Result"
import type { ErrorInfo } from "../graph/error-info.ts"
import type { FlowGraph, Values } from "../graph/graph.ts"
import { type Budget, noUsage, type Usage } from "../graph/usage.ts"
import { type StoredError, storeError } from "../journal/encoding.ts"
import type { ByName, Stored } from "../journal/entries.ts"
import { describeError, type Failure } from "../journal/failure.ts"
import type { Spending } from "../journal/spending.ts"
import { outputIn } from "../runtime/frame.ts"
import type { ValueWriter } from "../runtime/value-writer.ts"
import { type Cells, codecOf, sameValue } from "../values/index.ts"
import type { Run, RunSummary } from "./run-view.ts"
import { hasEnded } from "./status.ts"
import type { RunRow } from "./store.ts"

/** What a run's row repeats from its journal, so that looking at a run need not read that. */
export interface Summary {
  readonly output?: ByName<Stored> | undefined
  /** The output's schemas cannot tell its forms apart, so its values must be found through the journal. */
  readonly ambiguous?: true | undefined
  readonly rolledBack?: true | undefined
  readonly costs?: Spending["byStep"] | undefined
  readonly error?: (ErrorInfo & Values) | undefined
  readonly usage?: Usage | undefined
  /** Whoever starts or resumes the run puts it here, and the run journals it when it is next taken up. */
  readonly budget?: Budget | undefined
  /** The run keeps a definition of its own. */
  readonly defined?: true | undefined
  /** Names the very flow that the run began with, among those of one version that a process has held. */
  readonly code?: string | undefined
  readonly startedBy?: string | undefined
  readonly traceId?: string | undefined
}

/** What a thread carries, with the signatures of the schemas that checked it. */
export interface Carried {
  readonly values: ByName<Stored>
  readonly schemas: ByName<string>
}

export const parseCarried = (text: string | undefined): Carried =>
  text === undefined ? { values: {}, schemas: {} } : JSON.parse(text)

export const summaryOf = (row: RunRow): Summary => JSON.parse(row.summary)

/** What still holds when the run is taken up again. */
export const lastingPart = ({ budget, defined, code, startedBy, traceId, rolledBack }: Summary): Summary => ({
  budget,
  defined,
  code,
  startedBy,
  traceId,
  rolledBack
})

export const spendingSummary = ({ usage, byStep }: Spending): Summary =>
  usage.calls === 0 ? {} : { usage, costs: byStep }

const plainError = ({
  fields: { permanent: _permanent, stack: _stack, value, ...fields },
  cause
}: StoredError): Values => ({
  message: value,
  ...fields,
  ...(cause && { cause: plainError(cause) })
})

export const errorSummary = ({ error, path }: Failure): ErrorInfo & Values => {
  const { name: _, message, ...fields } = plainError(storeError(error))
  const { _tag, path: at } = describeError(error, path)
  return { message: String(message), ...fields, _tag, path: at }
}

/** Whether the flow's output schemas give back these very values. Arms that write unlike types can prevent that. */
const decodesExactly = (flow: FlowGraph, output: Cells): boolean =>
  flow.output.every(({ name, schema }) => {
    const cell = output.get(name)
    const codec = codecOf(schema)
    if (cell === undefined || cell.codec === codec) return true
    return Result.getOrElse(
      Result.try(() => sameValue(cell.read(), codec.fromText(cell.text))),
      () => false
    )
  })

export const outputSummary = (flow: FlowGraph, keys: Cells, values: ValueWriter): Summary => {
  const output = outputIn(keys, flow)
  return { output: values.keepAll(output), ambiguous: decodesExactly(flow, output) ? undefined : true }
}

export const listed = (row: RunRow): RunSummary => {
  const { error, traceId, startedBy, rolledBack, usage = noUsage, budget } = summaryOf(row)
  const { id, flow, version, status, createdAt, updatedAt, tenant, thread, labels, parent, forkedFrom } = row
  return {
    id,
    flow,
    version,
    status,
    error: status === "pending" || status === "running" ? null : (error ?? null),
    ...(rolledBack && { rolledBack }),
    usage,
    ...(budget !== undefined && { budget }),
    createdAt,
    updatedAt,
    wakeAt: status === "paused" ? row.wakeAt : null,
    ...(startedBy !== undefined && { startedBy }),
    ...(traceId !== undefined && { traceId }),
    ...(tenant !== undefined && { tenant }),
    ...(thread !== undefined && { thread }),
    labels,
    ...(parent !== undefined && { parent }),
    ...(forkedFrom !== undefined && { forkedFrom })
  }
}

const settledHorizon = 60_000

/**
 * Whether the run has ended, or only an answer or a timer over a minute away can move it. Use it when you poll.
 *
 * @example
 * const isQuiet = hasSettled(await engine.get(id), Date.now())
 */
export const hasSettled = (row: Pick<Run, "status" | "wakeAt" | "behind">, now: number): boolean =>
  hasEnded(row) ||
  row.behind !== undefined ||
  (row.status === "paused" && (row.wakeAt ?? Infinity) > now + settledHorizon)
