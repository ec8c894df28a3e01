import type * as Schema from "effect/Schema"
import type { StandardSchemaV1 } from "effect/StandardSchema"
import { placesIn } from "../../graph/index.ts"
import type { AnswerOf, SomeNode } from "../../index.ts"
import { isPattern } from "../../journal/index.ts"
import { isAnySchema, keySchemaOf, type Values } from "../../values/index.ts"
import {
  type Addressee,
  type Belonging,
  brand,
  broken,
  checkFlow,
  checkOptions,
  type FlowOrId,
  type Trigger
} from "./trigger.ts"

interface Listening<Data> {
  /** The schema of the event's `data`, in any library. Keys that it does not name are dropped. */
  readonly data: Schema.Codec<Data, unknown> | StandardSchemaV1<unknown, Data>
  /** The event is passed over unless this holds. */
  readonly when?: ((data: NoInfer<Data>) => boolean) | undefined
  /** Whose event it is. By default it is the caller's tenant's, and a caller with a tenant can act as no other. */
  readonly tenant?: ((data: NoInfer<Data>) => string) | undefined
}

/** The options of an `onEvent` that starts a run. */
export interface StartOnEvent<Data, Input> extends Listening<Data> {
  readonly start: FlowOrId<Input>
  readonly input: (data: NoInfer<Data>) => NoInfer<Input>
  /** The thread that the run goes in. */
  readonly thread?: ((data: NoInfer<Data>) => string) | undefined
  /** They are added to the flow's own labels. */
  readonly labels?: ((data: NoInfer<Data>) => Belonging["labels"]) | undefined
}

/** The options of an `onEvent` that gives a signal to a run. */
export interface SignalOnEvent<Data, Signal> extends Listening<Data> {
  readonly flow: FlowOrId
  /** A `signal` node of that flow, its id or its path. One that a run can reach again takes each event in turn. */
  readonly signal: Signal
  /** The id of the run that it is for, or `{ labels }` for each unfinished run of the flow and tenant that has them. */
  readonly run: (data: NoInfer<Data>) => Addressee
  readonly value: (data: NoInfer<Data>) => NoInfer<Signal extends SomeNode ? AnswerOf<Signal> : Values>
}

const pathOf = (who: string, flow: FlowOrId, signal: SomeNode | string): string => {
  if (typeof signal === "string") return signal
  if (typeof flow === "string") throw broken(`${who} names its flow by id, so it must name its "signal" by id or path.`)
  const [place, other] = placesIn(flow.graph.steps).filter(
    ({ step }) => step.kind === "node" && step.work.kind === "signal" && step.id === signal.id
  )
  if (place === undefined) throw broken(`${who} is for the signal "${signal.id}", which "${flow.id}" does not have.`)
  return other === undefined && !isPattern(place.pattern) ? place.pattern : signal.id
}

/**
 * Starts a flow, or delivers a signal to a run, when an event of this name is posted.
 *
 * @example
 * export const placed = onEvent("order.placed", { data: Order, start: fulfil, input: (order) => ({ order }) })
 */
export const onEvent = <Data, Input = Values, Signal extends SomeNode | string = string>(
  name: string,
  options: StartOnEvent<Data, Input> | SignalOnEvent<Data, Signal>
): Trigger => {
  if (typeof name !== "string" || name === "") throw broken("An event needs a name.")
  const who = `The trigger "${name}"`
  if (!isAnySchema(options.data)) throw broken(`${who} needs a schema for "data".`)
  const callback = <Result>(key: string, given: (data: Data) => Result): ((data: unknown) => Result) => {
    if (typeof given !== "function") throw broken(`${who} needs a function for "${key}".`)
    // It is only called with what `data` has decoded.
    return given as (data: unknown) => Result
  }
  const optional = <Result>(key: string, given: ((data: Data) => Result) | undefined) =>
    given === undefined ? undefined : callback(key, given)
  const [when, tenant] = [callback("when", options.when ?? (() => true)), optional("tenant", options.tenant)]
  const listening = { [brand]: "trigger", name, data: keySchemaOf(options.data), when, tenant } as const
  if ("start" in options === "signal" in options) throw broken(`${who} takes either "start" or "signal".`)
  const own = "start" in options ? ["start", "input", "thread", "labels"] : ["flow", "signal", "run", "value"]
  checkOptions(who, options, ["data", "when", "tenant", ...own])
  if ("start" in options) {
    const [thread, labels] = [optional("thread", options.thread), optional("labels", options.labels)]
    const [flow, input] = [checkFlow(options.start, who), callback("input", options.input)]
    return { ...listening, kind: "start", flow, input, thread, labels }
  }
  const flow = checkFlow(options.flow, who)
  const [run, value] = [callback("run", options.run), callback("value", options.value)]
  return { ...listening, kind: "signal", flow, path: pathOf(who, flow, options.signal), run, value }
}
