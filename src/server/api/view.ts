// The endpoints that show a flow's steps and what a run has done. The inspector is made of these.
import * as Schema from "effect/Schema"
import type { OpenEngine, RunSummary, Wait } from "../../index.ts"
import {
  conversationOf,
  detailOf,
  type GrowingTimeline,
  lineageIn,
  paged,
  pageOf,
  questionAt,
  type QuestionHistory,
  type RunDetail,
  runDetailOf,
  type TextLookup,
  wholeValue,
  withTexts
} from "../../journal/views/index.ts"
import { memoize } from "../../memoize.ts"
import { Histories } from "../histories.ts"
import { refusal } from "../refusal.ts"
import type { Scope } from "../scope.ts"
import { flowShapeOf, type Shape } from "../shape.ts"
import { type Described, type Endpoint, endpoint } from "./endpoint.ts"
import { ErrorInfo, Natural, open, Usage, Values, waitFields } from "./schemas.ts"

export interface RunDetailView extends RunDetail {
  /** The caller may resume, cancel and fork it. */
  readonly mayStart: boolean
}

/** One wait, open or not. One that is `settled` takes no more answers, and its run has yet to take that up. */
export interface RequestView extends Omit<QuestionHistory, "state"> {
  readonly state: QuestionHistory["state"] | "settled"
  readonly run: Pick<RunSummary, "flow" | "labels" | "tenant">
  readonly wait?: Wait
  readonly mayAnswer: boolean
}

const { Array: List, Boolean: Flag, Finite, Int, Literals, NullOr, String: Text, Struct, optionalKey } = Schema

const Fingerprints = Schema.Record(Text, Text)
const Names = List(Text)

const StepShape: Described = Struct({
  id: Text,
  kind: Literals([
    ...(["node", "subflow", "program", "approval", "signal", "sleep", "spawn"] as const),
    ...(["branch", "parallel", "race", "map", "loop", "end", "fail"] as const)
  ] satisfies ReadonlyArray<Shape["kind"]>),
  pattern: Text,
  label: optionalKey(Text),
  description: optionalKey(Text),
  reads: Names,
  writes: Names,
  blocks: List(Struct({ name: Text, steps: List(Schema.suspend(() => StepShape)) }))
}).annotate({ identifier: "Shape" })

const Answered = Struct({ by: NullOr(Text), at: Finite, note: optionalKey(Text) })

const TimelineStep: Described = Struct({
  path: Text,
  kind: Text,
  status: Text,
  attempts: Int,
  crashes: Int,
  startedAt: Finite,
  endedAt: optionalKey(Finite),
  waited: optionalKey(Finite),
  reads: Fingerprints,
  writes: Fingerprints,
  via: optionalKey(Text),
  arm: optionalKey(Text),
  items: optionalKey(Int),
  rounds: optionalKey(Int),
  error: optionalKey(ErrorInfo),
  retryAt: optionalKey(Finite),
  waiting: optionalKey(Struct({ path: Text, until: optionalKey(Finite) })),
  answered: optionalKey(Answered),
  usage: optionalKey(Usage),
  calls: optionalKey(List(Struct({ attempt: Int, usage: Usage }))),
  streamedAfter: optionalKey(Int),
  notes: optionalKey(Names),
  inherited: optionalKey(Flag),
  folded: optionalKey(Struct({ total: Int, offset: Int, limit: Int, byStatus: Schema.Record(Text, Int) })),
  steps: List(Schema.suspend(() => TimelineStep))
}).annotate({ identifier: "TimelineStep" })

const Origin = Struct({
  id: Text,
  writer: Text,
  kind: Text,
  how: Text,
  arm: optionalKey(Text),
  value: optionalKey(Schema.Json),
  producer: optionalKey(Text),
  fingerprint: Text,
  via: optionalKey(Text),
  by: optionalKey(Text),
  inputs: List(Struct({ key: Text, id: Text })),
  skipped: optionalKey(Int)
})

const replies = {
  graph: Struct({ id: Text, version: Int, input: Names, output: Names, steps: List(StepShape) }),
  timeline: Struct({
    seq: Int.annotate({ description: "The events after this id are not in it yet." }),
    forked: optionalKey(Struct({ from: Text, at: Text })),
    steps: List(TimelineStep)
  }),
  step: Struct({
    step: TimelineStep,
    reads: Values,
    writes: Values,
    refusal: optionalKey(Values),
    error: optionalKey(ErrorInfo),
    forkable: Flag,
    hasConversation: Flag,
    attempts: List(
      Struct({ attempt: Int, startedAt: Finite, endedAt: optionalKey(Finite), error: optionalKey(ErrorInfo) })
    ),
    context: List(Struct({ key: Text, value: optionalKey(Schema.Json), writer: Text, fingerprint: Text }))
  }),
  lineage: Struct({ key: Text, origins: List(Origin), readers: Names }),
  detail: Struct({
    input: Values,
    carried: Values,
    output: NullOr(Values),
    error: NullOr(ErrorInfo),
    owed: Struct({ total: Int, paths: Names }),
    forkFrom: optionalKey(Text),
    mayStart: Flag
  }),
  conversation: Struct({
    steps: List(
      Struct({
        path: Text,
        status: Text,
        reads: Values,
        writes: Values,
        error: optionalKey(ErrorInfo),
        isTool: Flag,
        confirmed: optionalKey(Answered),
        corrected: Names,
        exchanges: optionalKey(
          List(
            Struct({
              attempt: Int,
              usage: optionalKey(Usage),
              transcript: optionalKey(Values),
              repeated: Int,
              error: optionalKey(ErrorInfo)
            })
          )
        )
      })
    )
  }),
  wait: Struct({
    kind: Text,
    state: Literals(["open", "settled", "answered", "expired", "withdrawn"]),
    run: open({ flow: Text }),
    wait: optionalKey(Struct(waitFields)),
    mayAnswer: Flag,
    answer: optionalKey(Struct({ by: NullOr(Text), at: Finite, values: Values })),
    reads: Values,
    items: List(Struct({ path: Text, key: Text, value: Schema.Json }))
  })
}

const historiesOf = memoize((engine: OpenEngine<never>) => new Histories(engine))

/** Makes a view of a run that the caller may see, loading only the long values that it shows. */
const look = async <View>(
  scope: Scope,
  id: string,
  view: (history: GrowingTimeline, texts: TextLookup, run: RunSummary) => View,
  room?: number
): Promise<View> => {
  const run = await scope.run(id)
  const history = await historiesOf(scope.engine).of(run)
  return withTexts(
    (refs) => scope.engine.texts(refs),
    (texts) => view(history, texts, run),
    room
  )
}

const missing = (what: string, field: string): never => {
  throw refusal("NotFound", `There is no ${what} here.`, field)
}

const noStep = (path: string, field: string): never => {
  throw refusal("NoSuchStep", `The run has not come to a step ${JSON.stringify(path)}.`, field)
}

export const viewEndpoints: Readonly<Record<string, Endpoint>> = {
  flowGraph: endpoint({
    method: "GET",
    path: "/flows/:flow/graph",
    summary: "A flow's steps",
    query: { version: optionalKey(Int) },
    reply: replies.graph,
    handle: async ({ scope, params, query }) => flowShapeOf(await scope.flow(params.flow, query.version))
  }),
  runGraph: endpoint({
    method: "GET",
    path: "/runs/:id/graph",
    summary: "The steps of the flow that a run uses",
    reply: replies.graph,
    handle: async ({ scope, params }) => flowShapeOf(await scope.engine.flowOf((await scope.run(params.id)).id))
  }),
  timeline: endpoint({
    method: "GET",
    path: "/runs/:id/timeline",
    summary: "What each step has done",
    query: { under: optionalKey(Text), offset: optionalKey(Natural) },
    reply: replies.timeline,
    handle: ({ scope, params, query: { under, offset } }) =>
      look(scope, params.id, (history) => {
        const { seq, journal } = history
        if (!under) return { seq, ...paged(history.timeline) }
        return { seq, steps: [pageOf(history.stepAt(journal.at(under) ?? noStep(under, "under")), offset)] }
      })
  }),
  detail: endpoint({
    method: "GET",
    path: "/runs/:id/detail",
    summary: "A run's input and output, its error with causes and stacks, and what it has to undo",
    reply: replies.detail,
    handle: ({ scope, params }) =>
      look(scope, params.id, ({ journal }, texts, { flow }): RunDetailView => ({
        ...runDetailOf(journal, texts),
        mayStart: scope.caller.may("start", flow)
      }))
  }),
  step: endpoint({
    method: "GET",
    path: "/runs/:id/step",
    summary: "One step's values, attempts and context",
    query: { path: Text },
    reply: replies.step,
    handle: ({ scope, params, query: { path } }) =>
      look(scope, params.id, (history, texts) => detailOf(history, path, texts) ?? noStep(path, "path"))
  }),
  conversation: endpoint({
    method: "GET",
    path: "/runs/:id/conversation",
    summary: "What a step sent to its model and got back, and the tools that it called",
    query: { path: Text },
    reply: replies.conversation,
    handle: ({ scope, params, query: { path } }) =>
      look(scope, params.id, (history, texts) => conversationOf(history, path, texts) ?? noStep(path, "path"))
  }),
  wait: endpoint({
    method: "GET",
    path: "/runs/:id/wait",
    summary: "One wait, and once it has closed who answered what",
    query: { path: Text },
    reply: replies.wait,
    handle: async ({ scope, params: { id }, query: { path } }): Promise<RequestView> => {
      const [asked, { flow, labels, tenant }] = await look(
        scope,
        id,
        ({ journal }, texts, run) => [questionAt(journal, path, texts), run] as const,
        Infinity
      )
      const question = asked ?? missing(`wait ${JSON.stringify(path)}`, "path")
      const waits = question.state === "open" ? (await scope.engine.get(id, { json: true })).waits : []
      const wait = waits.find((each) => each.path === path)
      return {
        ...question,
        ...(wait ? { wait } : question.state === "open" && { state: "settled" }),
        run: { flow, labels, ...(tenant !== undefined && { tenant }) },
        mayAnswer: wait !== undefined && scope.mayAnswer({ ...wait, flow })
      }
    }
  }),
  lineage: endpoint({
    method: "GET",
    path: "/runs/:id/lineage",
    summary: "Where a key's value came from",
    query: { key: Text, at: optionalKey(Text), writtenBy: optionalKey(Text), values: optionalKey(Flag) },
    reply: replies.lineage,
    handle: ({ scope, params, query: { key, ...options } }) =>
      look(
        scope,
        params.id,
        ({ journal }, texts) =>
          lineageIn(journal, key, { ...options, texts, mostBytes: 500 }) ?? missing(`key ${JSON.stringify(key)}`, "key")
      )
  }),
  value: endpoint({
    method: "GET",
    path: "/runs/:id/value",
    summary: "The whole of a value that another reply has cut, by its `source`",
    query: { source: Text },
    reply: Schema.Json,
    handle: async ({ scope, params, query: { source } }) => {
      const value = await look(scope, params.id, ({ journal }, texts) => wholeValue(journal, source, texts), Infinity)
      return value === undefined ? missing(`value ${JSON.stringify(source)}`, "source") : value
    }
  })
}
