// What the API gives, for its OpenAPI document. Times are milliseconds since the epoch.
import * as Schema from "effect/Schema"
import { runStatuses } from "../../engine/status.ts"
import type { Shape } from "../shape.ts"

const { Array: List, Boolean: Flag, Finite, Int, Literals, NullOr, String: Text, Struct, optionalKey } = Schema

type Described = Schema.Codec<unknown, unknown>

const Values = Schema.Record(Text, Schema.Json)
const Fingerprints = Schema.Record(Text, Text)
const Names = List(Text)
const Count = NullOr(Finite)

/** It may have other fields too. */
const open = (fields: Readonly<Record<string, Described>>): Described => Schema.StructWithRest(Struct(fields), [Values])

const ErrorInfo = open({ _tag: Text, message: Text, path: Text }).annotate({ identifier: "ErrorInfo" })

const Usage = Struct({
  calls: Int,
  unknownCalls: Int,
  inputTokens: Count,
  outputTokens: Count,
  cachedInputTokens: Count,
  reasoningTokens: Count,
  cost: Count
}).annotate({ identifier: "Usage" })

const summary = {
  id: Text,
  flow: Text,
  version: Int,
  status: Literals(runStatuses),
  error: NullOr(ErrorInfo),
  usage: Usage,
  budget: optionalKey(Struct({ tokens: optionalKey(Finite), cost: optionalKey(Finite) })),
  createdAt: Finite,
  updatedAt: Finite,
  wakeAt: Count,
  startedBy: optionalKey(Text),
  traceId: optionalKey(Text),
  forkedFrom: optionalKey(Text)
}

const wait = {
  path: Text,
  kind: Literals(["approval", "signal", "confirm", "escalation"]),
  role: optionalKey(Text),
  description: optionalKey(Text),
  reads: Values,
  answer: Values.annotate({ description: "The JSON Schema of an answer." }),
  since: Finite,
  deadline: optionalKey(Finite),
  error: optionalKey(ErrorInfo)
}

const StepShape: Described = Struct({
  id: Text,
  kind: Literals([
    ...(["node", "subflow", "program", "approval", "signal", "sleep"] as const),
    ...(["branch", "parallel", "map", "loop", "end", "fail"] as const)
  ] satisfies ReadonlyArray<Shape["kind"]>),
  pattern: Text,
  label: optionalKey(Text),
  description: optionalKey(Text),
  reads: Names,
  writes: Names,
  blocks: List(Struct({ name: Text, steps: List(Schema.suspend(() => StepShape)) }))
}).annotate({ identifier: "Shape" })

const TimelineStep: Described = Struct({
  path: Text,
  kind: Text,
  status: Text,
  attempts: Int,
  crashes: Int,
  startedAt: Finite,
  endedAt: optionalKey(Finite),
  reads: Fingerprints,
  writes: Fingerprints,
  via: optionalKey(Text),
  arm: optionalKey(Text),
  items: optionalKey(Int),
  rounds: optionalKey(Int),
  error: optionalKey(ErrorInfo),
  retryAt: optionalKey(Finite),
  waiting: optionalKey(Struct({ path: Text, until: optionalKey(Finite) })),
  answered: optionalKey(Struct({ by: NullOr(Text), at: Finite })),
  usage: optionalKey(Usage),
  calls: optionalKey(List(Struct({ attempt: Int, usage: Usage }))),
  notes: optionalKey(Names),
  inherited: optionalKey(Flag),
  folded: optionalKey(Struct({ total: Int, offset: Int, byStatus: Schema.Record(Text, Int) })),
  steps: List(Schema.suspend(() => TimelineStep))
}).annotate({ identifier: "TimelineStep" })

const Origin = Struct({
  id: Text,
  writer: Text,
  kind: Text,
  how: Text,
  producer: optionalKey(Text),
  fingerprint: Text,
  via: optionalKey(Text),
  by: optionalKey(Text),
  inputs: List(Struct({ key: Text, id: Text })),
  folded: optionalKey(Int)
})

const described = {
  me: Struct({ name: Text, roles: Names, jaegerUrl: NullOr(Text) }),
  flows: List(
    Struct({
      id: Text,
      version: Int,
      description: optionalKey(Text),
      input: Values,
      output: Values,
      may: Struct({ start: Flag, answer: Flag })
    })
  ),
  graph: Struct({ id: Text, version: Int, input: Names, output: Names, steps: List(StepShape) }),
  id: Struct({ id: Text }),
  runs: Struct({ runs: List(Struct(summary)), next: NullOr(Text) }),
  run: Struct({ ...summary, output: NullOr(Values), waits: List(Struct(wait)) }),
  waits: Struct({
    waits: List(Struct({ ...wait, runId: Text, flow: Text, position: Int, mayAnswer: Flag })),
    next: NullOr(Int)
  }),
  timeline: Struct({
    seq: Int.annotate({ description: "The events after this id are not in it yet." }),
    forked: optionalKey(Struct({ from: Text, at: Text })),
    steps: List(TimelineStep)
  }),
  step: Struct({
    step: TimelineStep,
    reads: Values,
    writes: Values,
    attempts: List(
      Struct({ attempt: Int, startedAt: Finite, endedAt: optionalKey(Finite), error: optionalKey(ErrorInfo) })
    ),
    context: List(Struct({ key: Text, value: optionalKey(Schema.Json), writer: Text, fingerprint: Text }))
  }),
  lineage: Struct({ key: Text, origins: List(Origin) }),
  event: open({ type: Text, runId: Text, flow: Text, time: Finite, seq: optionalKey(Int) }),
  delivery: Struct({ started: Names, delivered: List(Struct({ runId: Text, path: Text })) }),
  error: Struct({ error: Struct({ _tag: Text, message: Text, field: optionalKey(Text) }) })
}

export const replies: Readonly<Record<keyof typeof described, Described>> = described
