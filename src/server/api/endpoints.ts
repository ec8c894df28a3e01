import * as HttpApi from "effect/http-api/HttpApi"
import * as Endpoint from "effect/http-api/HttpApiEndpoint"
import * as HttpApiGroup from "effect/http-api/HttpApiGroup"
import * as HttpApiMiddleware from "effect/http-api/HttpApiMiddleware"
import { status, StreamSse } from "effect/http-api/HttpApiSchema"
import * as OpenApi from "effect/http-api/OpenApi"
import * as Schema from "effect/Schema"
import { runStatuses } from "../../engine/status.ts"
import { eventIdPattern } from "../event-stream.ts"
import { replies } from "./replies.ts"

const { Json, String: Text, optionalKey } = Schema

/** Puts a request that does not fit its schema into the API's form of an error. */
export class NamesTheField extends HttpApiMiddleware.Service<NamesTheField>()("keyflow/server/NamesTheField", {
  error: [400, 401, 403, 404, 409, 413, 503].map((code) => replies.error.pipe(status(code)))
}) {}

const Natural = Schema.Int.check(Schema.isGreaterThanOrEqualTo(0))
const version = optionalKey(Schema.Int)
const budget = optionalKey(Schema.Struct({ tokens: optionalKey(Schema.Finite), cost: optionalKey(Schema.Finite) }))
const page = {
  flow: optionalKey(Text),
  limit: optionalKey(Schema.Int.check(Schema.isBetween({ minimum: 1, maximum: 500 })))
}
const NewId = Text.check(Schema.makeFilter((id) => (id !== "." && id !== "..") || "A URL cannot hold this id"))
const EventId = Text.check(Schema.isPattern(eventIdPattern, { expected: "the id of an event" }))
const run = { id: Text }
const created = replies.id.pipe(status(201))

const endpoints = HttpApiGroup.make("keyflow", { topLevel: true }).add(
  Endpoint.get("me", "/me", { success: replies.me }).annotate(OpenApi.Summary, "Who the token belongs to"),
  Endpoint.get("flows", "/flows", { success: replies.flows }).annotate(OpenApi.Summary, "The flows, in every version"),
  Endpoint.get("flowGraph", "/flows/:flow/graph", {
    params: { flow: Text },
    query: { version },
    success: replies.graph
  }).annotate(OpenApi.Summary, "A flow's steps"),
  Endpoint.post("start", "/flows/:flow/runs", {
    params: { flow: Text },
    payload: Schema.Struct({ input: Json, id: optionalKey(NewId), version, budget }),
    success: created
  }).annotate(OpenApi.Summary, "Store a run and set it going"),
  Endpoint.get("runs", "/runs", {
    query: { ...page, status: optionalKey(Schema.Array(Schema.Literals(runStatuses))), before: optionalKey(Text) },
    success: replies.runs
  }).annotate(OpenApi.Summary, "Runs, newest first"),
  Endpoint.get("run", "/runs/:id", {
    params: run,
    query: { settled: optionalKey(Schema.Boolean) },
    success: replies.run
  }).annotate(OpenApi.Summary, "A run, with its output and open waits"),
  Endpoint.post("answer", "/runs/:id/answers", {
    params: run,
    payload: Schema.Struct({ path: Text, value: Json }),
    success: replies.id
  }).annotate(OpenApi.Summary, "Answer a wait"),
  Endpoint.post("cancel", "/runs/:id/cancel", {
    params: run,
    payload: Schema.Record(Text, Schema.Never),
    success: replies.id
  }).annotate(OpenApi.Summary, "Stop a run and undo what it began"),
  Endpoint.post("resume", "/runs/:id/resume", {
    params: run,
    payload: Schema.Struct({ budget }),
    success: replies.id
  }).annotate(OpenApi.Summary, "Carry on a failed run"),
  Endpoint.post("fork", "/runs/:id/fork", {
    params: run,
    payload: Schema.Struct({ from: Text, id: optionalKey(NewId), version }),
    success: created
  }).annotate(OpenApi.Summary, "Start a new run from a step of this one"),
  Endpoint.get("runGraph", "/runs/:id/graph", { params: run, success: replies.graph }).annotate(
    OpenApi.Summary,
    "The steps of the flow that a run uses"
  ),
  Endpoint.get("timeline", "/runs/:id/timeline", {
    params: run,
    query: { under: optionalKey(Text), offset: optionalKey(Natural) },
    success: replies.timeline
  }).annotate(OpenApi.Summary, "What each step has done"),
  Endpoint.get("step", "/runs/:id/step", { params: run, query: { path: Text }, success: replies.step }).annotate(
    OpenApi.Summary,
    "One step's values, attempts and context"
  ),
  Endpoint.get("lineage", "/runs/:id/lineage", {
    params: run,
    query: { key: Text, at: optionalKey(Text), writtenBy: optionalKey(Text) },
    success: replies.lineage
  }).annotate(OpenApi.Summary, "Where a key's value came from"),
  Endpoint.get("events", "/runs/:id/events", {
    params: run,
    query: { after: optionalKey(EventId) },
    headers: { "last-event-id": optionalKey(EventId) },
    success: StreamSse({ data: replies.event })
  }).annotate(OpenApi.Summary, "A run's events, until it has ended"),
  Endpoint.get("waits", "/waits", {
    query: { ...page, before: optionalKey(Natural) },
    success: replies.waits
  }).annotate(OpenApi.Summary, "Open waits, newest first"),
  Endpoint.post("trigger", "/events/:name", {
    params: { name: Text },
    payload: Schema.Struct({ id: optionalKey(Schema.NonEmptyString), data: optionalKey(Json) }),
    success: replies.delivery.pipe(status(202))
  }).annotate(OpenApi.Summary, "Send a named event")
)

/** The handler checks the token before any route is looked up, so the document is told of it here. */
const withBearer = (document: Record<string, unknown>): Record<string, unknown> => {
  const { components, paths } = document as unknown as OpenApi.OpenAPISpec
  const security = [{ bearer: [] }]
  for (const path of Object.values(paths))
    for (const operation of Object.values(path)) Object.assign(operation, { security })
  return {
    ...document,
    security,
    components: { ...components, securitySchemes: { bearer: { type: "http", scheme: "bearer" } } }
  }
}

export const api = HttpApi.make("keyflow")
  .add(endpoints.middleware(NamesTheField))
  .prefix("/api")
  .annotate(HttpApi.PayloadParseOptions, { onExcessProperty: "error" })
  .annotate(HttpApi.QueryParseOptions, { onExcessProperty: "error" })
  .annotateMerge(OpenApi.annotations({ title: "keyflow", version: "1", transform: withBearer }))
