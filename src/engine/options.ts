// What each operation may be given. A misspelt filter would otherwise select every run.
import * as Effect from "effect/Effect"
import { Given } from "../builder/options.ts"
import { BrokenContract } from "../graph/broken-contract.ts"
import type { Labels } from "../graph/graph.ts"
import type { InvalidInput } from "../journal/errors.ts"
import { invalid } from "../journal/failure.ts"
import { endedStatuses, runStatuses } from "./status.ts"
import { StoreError } from "./store.ts"

/** Gives an option in the form that operations take, or throws. */
type Rule = (given: Given) => unknown

const longestName = 200
const mostLabels = 20

/** A run's id, a tenant or a thread. */
const name = (given: Given): string => {
  const what = `text of 1 to ${longestName} characters, with no control characters`
  const text = given.string(what)
  if (text === "" || text.length > longestName || /[\p{Cc}\p{Cs}]/u.test(text)) throw given.expected(what)
  return text
}

const labels = (given: Given): Labels => {
  const entries = given.entries('an object of strings, such as { order: "A-1" }')
  if (entries.length > mostLabels) throw given.expected(`at most ${mostLabels} labels`)
  for (const [key, value] of entries) {
    if (key === "" || key.length > longestName)
      throw given.expected(`labels with names of 1 to ${longestName} characters`)
    if (value.string().length > longestName) throw value.expected(`at most ${longestName} characters`)
  }
  return Object.fromEntries(entries.map(([key, value]) => [key, value.string()]))
}

const asIs: Rule = ({ value }) => value
const text: Rule = (given) => given.string()
const texts: Rule = (given) => given.strings("a list of strings")
const flag: Rule = (given) => given.boolean()
const count: Rule = (given) => given.bound(0)

const time: Rule = (given) => {
  const millis = given.value instanceof Date ? given.value.getTime() : given.value
  if (typeof millis === "number" && Number.isFinite(millis)) return millis
  throw given.expected("a Date, or milliseconds since the epoch")
}

const statuses =
  (known: ReadonlyArray<string>): Rule =>
  (given) =>
    [given.value].flat().map((one) => new Given(given.site, one, ...given.option).oneOf(...known))

const selection = {
  flow: (given: Given) =>
    typeof given.value === "string" ? given.value : given.strings("a flow's id, or a list of ids"),
  tenant: (given: Given) => (given.value === null ? null : name(given)),
  thread: text,
  labels,
  parent: text,
  forkedFrom: text,
  since: time,
  until: time,
  search: text
}

const waits = { ...selection, flows: texts, run: text, roles: texts }
const starting = { id: name, budget: asIs, by: text, tools: texts, labels }

const rules = {
  start: { ...starting, tenant: name, thread: name, json: flag },
  fork: { ...starting, from: text, version: count },
  get: { json: flag, input: flag },
  settled: { json: flag, input: flag, within: (given: Given) => given.millis({ zero: true }) },
  check: { flow: selection.flow },
  list: { ...selection, status: statuses(runStatuses), limit: count, before: text, after: text },
  waits: { ...waits, limit: count, before: count, after: count },
  countWaits: waits,
  thread: { tenant: name, json: flag },
  overview: { tenant: name, since: time, until: time, buckets: (given: Given) => given.count() },
  answer: { by: text, roles: texts, json: flag, dryRun: flag },
  send: { id: text, by: text, roles: texts, json: flag },
  resume: { budget: asIs },
  upgrade: { version: count },
  prune: { ...selection, olderThan: (given: Given) => given.millis({ zero: true }), statuses: statuses(endedStatuses) },
  delete: { id: text, flow: text, thread: text, tenant: name },
  register: { hot: flag },
  journal: { after: count, refs: flag },
  events: { after: (given: Given) => given.bound(-1), follow: flag, values: flag },
  close: { drain: (given: Given) => given.millis({ zero: true, infinity: true }) }
} satisfies Record<string, Record<string, Rule>>

const parse = (who: string, known: Readonly<Record<string, Rule>>, options: unknown): object => {
  const checked: Record<string, unknown> = {}
  for (const [key, given] of Object.entries(new Given({ who, path: [] }, options).options(Object.keys(known))))
    if (given.value !== undefined) checked[key] = known[key]!(given)
  return checked
}

const checking = <A>(read: () => A): Effect.Effect<A, BrokenContract> =>
  Effect.try({
    try: read,
    catch: (error) => {
      if (error instanceof BrokenContract) return error
      throw error
    }
  })

const refusing = <A>(read: () => A): Effect.Effect<A, InvalidInput> =>
  Effect.mapError(checking(read), ({ problems: [first] }) => invalid(first?.option?.[0] ?? "", first?.sentence ?? ""))

/** An operation's options, with each time and duration in milliseconds. */
export const checkOptions = <Options extends object>(
  operation: keyof typeof rules,
  options: Options | undefined
): Effect.Effect<Options, InvalidInput> =>
  options === undefined
    ? Effect.succeed({} as Options)
    : refusing(() => parse(`engine.${operation}`, rules[operation], options) as Options)

const callback: Rule = (given) => given.callback()

const engineRules = {
  flows: (given: Given) => {
    if (!Array.isArray(given.value)) throw given.expected("a list of flows")
  },
  servicesFor: callback,
  maxRuns: count,
  recover: flag,
  definitions: callback,
  onEvent: callback,
  captureValues: flag,
  maxValueBytes: (given: Given) => given.bound()
}

export const checkEngineOptions = (options: unknown): Effect.Effect<unknown, BrokenContract> =>
  checking(() => parse("An engine", engineRules, options))

const waiting: Rule = (given) => given.millis({ zero: true, infinity: true })
const ofPostgres = { schema: text, patience: waiting }
const storeRules = {
  sqlite: { lockTimeout: waiting },
  postgres: ofPostgres,
  cluster: { ...ofPostgres, runner: asIs, listen: asIs }
}

export const checkStoreOptions = (
  store: keyof typeof storeRules,
  options: unknown
): Effect.Effect<unknown, StoreError> =>
  Effect.mapError(
    checking(() => parse(`${store}()`, storeRules[store], options)),
    ({ message }) => new StoreError({ message })
  )

/** Checks all the labels of one run together, wherever they came from. */
export const checkLabels = (flow: string, given: unknown): Effect.Effect<Labels, InvalidInput> =>
  refusing(() => labels(new Given({ who: `A run of "${flow}"`, path: [] }, given, "labels")))
