import * as Predicate from "effect/Predicate"
import { placesIn } from "../../graph/index.ts"
import { Forbidden, InvalidInput, NoSuchRun } from "../../index.ts"
import { invalid } from "../../runtime/index.ts"
import { Misfit, readValue } from "../../values/index.ts"
import { tenantFor } from "../access.ts"
import { derivedId } from "../ids.ts"
import { isTold } from "../refusal.ts"
import { type EventSignal, type EventStart, flowOf, idOf, type Target, type Trigger } from "./trigger.ts"

/** Something that has happened outside, for the triggers of its name. */
export interface IncomingEvent {
  readonly name: string
  /** An event that comes again with the same name, id and tenant does nothing more. */
  readonly id?: string | undefined
  /** In JSON form. */
  readonly data?: unknown
}

/** Who sends an event. A field that is left out sets no limit. */
export interface EventCaller {
  /** It is recorded with the runs and the signals. */
  readonly name?: string | undefined
  /** The event starts runs as this tenant, and reaches no other's. */
  readonly tenant?: string | undefined
  readonly may?: ((action: "start" | "answer", flow: string) => boolean) | undefined
  readonly tools?: ReadonlyArray<string> | undefined
  readonly roles?: ReadonlyArray<string> | undefined
}

/** What an event did: the ids of the runs that it started, and the signals that it gave. */
export interface EventOutcome {
  readonly started: Array<string>
  readonly delivered: Array<{ readonly runId: string; readonly path: string }>
}

type Listener = EventStart | EventSignal

/** An event as one trigger takes it. */
interface Match {
  readonly data: unknown
  readonly tenant: string | undefined
  /** Stands for this event and trigger, if the event has an id. */
  readonly key: string | undefined
}

const actionOf = ({ kind }: Listener): "start" | "answer" => (kind === "start" ? "start" : "answer")

const decode = ({ name, data }: Listener, json: unknown): unknown => {
  const { value, problems } = readValue(data, json ?? null, { unknownKeys: "drop" })
  if (problems === undefined) return value
  const message = `The event "${name}" has invalid "data". ${new Misfit(problems).message}.`
  throw new InvalidInput({ path: "", field: "data", message, problems })
}

/** The same for one event and trigger, whatever triggers for other flows and signals are added. */
const keyOf = (listener: Listener, all: ReadonlyArray<Listener>, id: string, tenant: string | undefined): string => {
  const aim = (each: Listener): string => JSON.stringify([idOf(each.flow), each.kind === "signal" && each.path])
  const place = all.filter((each) => aim(each) === aim(listener)).indexOf(listener)
  return derivedId("event", [listener.name, aim(listener), place, id, ...(tenant === undefined ? [] : [tenant])])
}

/** A lookup that finds nothing must not start a run that belongs to nobody, or reach every tenant's. */
const required = (listener: Listener, option: string, given: unknown): string => {
  if (typeof given === "string") return given
  const message = `The trigger "${listener.name}" finds no "${option}" in this event.`
  throw invalid("data", message)
}

const start = async (
  engine: Target,
  listener: EventStart,
  { data, tenant, key: id }: Match,
  { name: by, tools }: EventCaller
): Promise<string> => {
  const thread = listener.thread && required(listener, "thread", listener.thread(data))
  const options = { id, tenant, thread, labels: listener.labels?.(data), by, tools }
  try {
    return await engine.start(flowOf(listener, await engine.flows()), listener.input(data), options)
  } catch (error) {
    if (id !== undefined && Predicate.isTagged(error, "RunExists")) return id
    throw error
  }
}

const addressees = async (engine: Target, listener: EventSignal, { data, tenant }: Match): Promise<Array<string>> => {
  const [wanted, flow] = [listener.run(data), idOf(listener.flow)]
  if (typeof wanted === "string") {
    // The caller chooses the run, and has been checked only against the trigger's flow.
    const run = await engine.summary(wanted).catch((error: unknown) => {
      if (!isTold(error) || error._tag !== "NoSuchRun") throw error
    })
    if (run?.flow === flow && (tenant === undefined || run.tenant === tenant)) return [wanted]
    throw new NoSuchRun({ runId: wanted, message: `The flow "${flow}" has no run ${JSON.stringify(wanted)}.` })
  }
  const labels = wanted?.labels ?? {}
  required(listener, "run", Object.values(labels)[0])
  const status = ["pending", "running", "paused"] as const
  // Two tenants may each have an order A-1, so an event of no tenant reaches only runs of none.
  const runs = await engine.list({ flow, tenant: tenant ?? null, labels, status, limit: Number.MAX_SAFE_INTEGER })
  if (runs.length > 0) return runs.map(({ id }) => id)
  const message = `The flow "${flow}" has no unfinished run with the labels ${JSON.stringify(labels)}.`
  throw new NoSuchRun({ runId: "", message })
}

const deliver = async (
  engine: Target,
  listener: EventSignal,
  match: Match,
  { name: by, roles }: EventCaller
): Promise<EventOutcome["delivered"]> => {
  const { path } = listener
  const runIds = await addressees(engine, listener, match)
  // A signal that has more than this one place, such as one in a loop, takes messages.
  const queues = placesIn(flowOf(listener, await engine.flows()).graph.steps).some(
    ({ pattern, step }) => step.id === path && pattern !== path && step.kind === "node" && step.work.kind === "signal"
  )
  const delivered: EventOutcome["delivered"] = []
  let passedBy: unknown
  for (const runId of runIds) {
    const value = listener.value(match.data)
    try {
      if (queues) await engine.send(runId, path, value, { id: match.key, by, roles })
      else await engine.answer(runId, path, value, { by, roles })
      delivered.push({ runId, path })
    } catch (error) {
      // Of several runs with the same labels, one that is past the signal must not keep it from the others.
      if (!isTold(error) || (error._tag !== "AlreadyAnswered" && error._tag !== "NoSuchWait")) throw error
      passedBy ??= error
    }
  }
  if (delivered.length === 0) throw passedBy
  return delivered
}

/** Gives an event to its triggers. None acts unless the data fits them all, and the caller may do all that they would. */
export const dispatch = async (
  triggers: ReadonlyArray<Trigger>,
  engine: Target,
  event: IncomingEvent,
  caller: EventCaller = {}
): Promise<EventOutcome> => {
  const listeners = triggers.filter((each): each is Listener => each.kind !== "schedule" && each.name === event.name)
  if (listeners.length === 0) {
    const message = `No trigger listens for the event ${JSON.stringify(event.name)}.`
    throw invalid("name", message)
  }
  if (event.id === "") throw invalid("id", `The event's "id" is empty.`)
  const allowed = (each: Listener): boolean => caller.may?.(actionOf(each), idOf(each.flow)) ?? true
  const forbidden = (): Forbidden =>
    new Forbidden({ path: "", message: `Your roles do not allow what the event "${event.name}" would do.` })
  if (!listeners.some(allowed)) throw forbidden()
  const matches = listeners
    .map((listener) => ({ listener, data: decode(listener, event.data) }))
    .filter(({ listener, data }) => listener.when(data))
    .map(({ listener, data }) => {
      const tenant = tenantFor(caller, listener.tenant && required(listener, "tenant", listener.tenant(data)))
      const key = event.id === undefined ? undefined : keyOf(listener, listeners, event.id, tenant)
      return { listener, data, tenant, key }
    })
    // A signal may be for a run that the same event starts.
    .toSorted((a, b) => Number(a.listener.kind === "signal") - Number(b.listener.kind === "signal"))
  if (!matches.every(({ listener }) => allowed(listener))) throw forbidden()

  const outcome: EventOutcome = { started: [], delivered: [] }
  for (const match of matches) {
    const { listener, key } = match
    // The mark outlasts a pruned run. It is set last, so that an event which failed can be sent again.
    const repeated = key !== undefined && (await engine.advance(key, 0)) === 1 ? key : undefined
    if (listener.kind === "start") outcome.started.push(repeated ?? (await start(engine, listener, match, caller)))
    else if (repeated === undefined) outcome.delivered.push(...(await deliver(engine, listener, match, caller)))
    if (key !== undefined && repeated === undefined) await engine.advance(key, 1)
  }
  return outcome
}
