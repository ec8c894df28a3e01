import { hash, randomUUID } from "node:crypto"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import type { NodeStep } from "../../graph/graph.ts"
import { signatureOf } from "../../graph/signature.ts"
import { nodesIn } from "../../graph/traverse.ts"
import { withoutIndices } from "../../journal/path.ts"
import { memoize } from "../../memoize.ts"
import { canonicalText, type Cells, withinLimit } from "../../values/cell.ts"
import { fromTexts, recastAll, type Texts, toTexts } from "../../values/fields.ts"
import type { Call, Frame, Perform } from "../frame.ts"
import type { RunState } from "../run-state.ts"
import { NodeCache } from "../shared.ts"
import { begin, checkedInput, complete, validate } from "./contract.ts"

const idOf: (object: object) => string = memoize(() => randomUUID())

/** The code that decides a node's result, at any depth. `name` tells one function from another. */
const codeOf = (name: (code: object) => string): ((step: NodeStep) => string) =>
  memoize((step: NodeStep) => {
    const parts = Array.from(nodesIn([step]), (inner) => {
      const { work } = inner
      // A model node's function is keyflow's own, and what it asks is in its `cacheKey`.
      const isOwn = work.kind === "function" && (work.model === undefined || inner !== step)
      return isOwn && name(work.run)
    })
    return hash("sha256", JSON.stringify([signatureOf(step), parts]))
  })

const identified = memoize((step: NodeStep) =>
  Array.from(nodesIn([step]), ({ identity }) => identity).filter((each) => each !== undefined)
)

// In one process a function is known by identity, closure and all. Between processes only its text is known, and a
// flow's id and version stand for the rest.
const [codeInMemory, codeInStore] = [codeOf(idOf), codeOf(String)]

/** What Effect and keyflow put in every context for their own use. */
const incidental =
  /^(keyflow\/(Observers|CaptureValues|Stubs|Named|NodeCache|ServicesLayer)|effect\/(Scope|Layer\/.*|Tracer.*|Logger.*|Scheduler.*|References\/.*))$/

/** The Layer that `runPromise` was given. It makes its services anew for each run, and they count as the same. */
export const ServicesLayer: Context.Reference<object | undefined> = Context.Reference("keyflow/ServicesLayer", {
  defaultValue: (): object | undefined => undefined
})

const scopeOfLayer = new WeakMap<object, string>()

const scopeOf = memoize(({ services }: RunState): string => {
  const layer = Context.get(services, ServicesLayer)
  const own = [...services.mapUnsafe].filter(([key]) => !incidental.test(key))
  const scope =
    (layer && scopeOfLayer.get(layer)) ??
    own
      .map(([key, service]) => JSON.stringify([key, Object(service) === service ? idOf(service) : String(service)]))
      .toSorted()
      .join()
  if (layer !== undefined) scopeOfLayer.set(layer, scope)
  return scope
})

/** Undefined if a model's part cannot be made. The attempt will then meet the same fault, and report it. */
const keyOf = (call: Call, { flows }: Frame): Effect.Effect<string | undefined> => {
  const { step, path, reads, run } = call
  const model = step.work.kind === "program" ? step.work : step.work.kind === "function" ? step.work.model : undefined
  // The flow's type has made its caller provide what a model needs.
  const modelKey = Effect.suspend(() => model?.cacheKey(checkedInput(call)) ?? Effect.succeed("")) as Effect.Effect<
    string,
    unknown
  >
  const who = run.host === undefined ? [scopeOf(run), codeInMemory(step)] : [run.host.cacheScope, codeInStore(step)]
  const given = Array.from(reads, ([name, cell]) => [name, canonicalText(cell)]).toSorted(([a], [b]) =>
    a! < b! ? -1 : 1
  )
  return modelKey.pipe(
    Effect.map((own) => {
      const identities = identified(step).map((identity) => (typeof identity === "string" ? identity : identity()))
      return hash("sha256", JSON.stringify([run.tenant, who, identities, flows, withoutIndices(path), given, own]))
    }),
    Effect.catchCause(() => Effect.undefined)
  )
}

// An entry that today's schemas or `validate` would refuse is a miss.
const revive = (call: Call, texts: Texts): Cells | undefined =>
  Result.getOrUndefined(
    Result.try(() => {
      const writes = fromTexts(call.step.writes, texts)
      for (const cell of writes.values())
        if (withinLimit(cell, call.run.maxValueBytes).codec?.checkText(cell.text, { refinements: true }))
          return undefined
      validate(call, writes, false)
      return writes
    })
  )

// A subflow's cells have their writers' encodings; a hit is decoded with the subflow's own schemas.
const textsOf = ({ step }: Call, writes: Cells): Texts | undefined =>
  Result.getOrUndefined(Result.try(() => toTexts(recastAll(step.writes, writes))))

/** Answers from the cache, or does the work and keeps its writes, unless it leaned on a fallback, a skip or a person. */
export const cache = (ttl: number, next: Perform): Perform =>
  Effect.fnUntraced(function* (call, frame) {
    const { run, path, step } = call
    const store = yield* NodeCache
    const key = yield* keyOf(call, frame)
    const kept = key === undefined || run.journal?.at(path)?.started ? undefined : yield* store.get(key)
    const hit = kept && revive(call, kept)
    if (hit !== undefined) {
      begin(call)
      return complete(call, { writes: hit, via: "cache" }, true)
    }
    const { writes } = yield* next(call, frame)
    const irregular = step.work.kind !== "function" && run.journal?.at(path)?.irregular
    const texts = irregular || writes === undefined ? undefined : textsOf(call, writes)
    if (key !== undefined && texts !== undefined)
      yield* store.set(key, texts, run.now + ttl, { tenant: run.tenant, runId: run.id })
    return call.result!
  })
