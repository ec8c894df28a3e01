import * as Schema from "effect/Schema"
import { brand } from "../../builder/brand.ts"
import type { AnswerOf, SomeNode } from "../../builder/index.ts"
import type { Values } from "../../graph/graph.ts"
import { placesIn } from "../../graph/traverse.ts"
import { broken, checkFlow, type FlowOrId, type Trigger } from "./trigger.ts"

interface Listening<Data> {
  /** Decodes the event's `data` from its JSON form. */
  readonly data: Schema.Codec<Data, unknown>
  /** The event is passed over unless this holds. */
  readonly when?: ((data: NoInfer<Data>) => boolean) | undefined
}

export interface StartOnEvent<Data, Input> extends Listening<Data> {
  readonly start: FlowOrId<Input>
  readonly input: (data: NoInfer<Data>) => NoInfer<Input>
}

export interface SignalOnEvent<Data, Signal> extends Listening<Data> {
  readonly flow: FlowOrId
  /** A `signal` node of that flow, or its path. */
  readonly signal: Signal
  /** The id of the run that it is for. */
  readonly run: (data: NoInfer<Data>) => string
  readonly value: (data: NoInfer<Data>) => NoInfer<Signal extends SomeNode ? AnswerOf<Signal> : Values>
}

const pathOf = (who: string, flow: FlowOrId, signal: SomeNode | string): string => {
  if (typeof signal === "string") return signal
  if (typeof flow === "string") throw broken(`${who} names its flow by id, so it must name its "signal" by path.`)
  const [place, other] = placesIn(flow.graph.steps).filter(
    ({ step }) => step.kind === "node" && step.work.kind === "signal" && step.id === signal.id
  )
  if (place === undefined) throw broken(`${who} is for the signal "${signal.id}", which "${flow.id}" does not have.`)
  if (other === undefined && !place.pattern.includes("[]")) return place.pattern
  throw broken(`${who} is for "${signal.id}", which can wait at more than one path. Name the "signal" by its path.`)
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
  if (!Schema.isSchema(options.data)) throw broken(`${who} needs a Schema for "data".`)
  const callback = <Result>(key: string, given: (data: Data) => Result): ((data: unknown) => Result) => {
    if (typeof given !== "function") throw broken(`${who} needs a function for "${key}".`)
    // It is only called with what `data` has decoded.
    return given as (data: unknown) => Result
  }
  const when = callback("when", options.when ?? (() => true))
  const listening = { [brand]: "trigger", name, data: options.data, when } as const
  if ("start" in options === "signal" in options) throw broken(`${who} takes either "start" or "signal".`)
  if ("start" in options) {
    return { ...listening, kind: "start", flow: checkFlow(options.start, who), input: callback("input", options.input) }
  }
  const flow = checkFlow(options.flow, who)
  const [run, value] = [callback("run", options.run), callback("value", options.value)]
  return { ...listening, kind: "signal", flow, path: pathOf(who, flow, options.signal), run, value }
}
