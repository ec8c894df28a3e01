import { memoize } from "../memoize.ts"
import type { Block, FlowGraph, Policy, Step } from "./graph.ts"
import { blocksOf, keysWrittenBy } from "./traverse.ts"

/** A block, with what the interpreter needs to keep only the keys that something still reads. */
export interface LiveBlock {
  readonly steps: ReadonlyArray<LiveStep>
  /** Every key read in it, at any depth. */
  readonly reads: ReadonlyArray<string>
  /** Every key that it may write to its own context. */
  readonly writes: ReadonlyArray<string>
}

export interface LiveStep<S extends Step = Step> {
  readonly step: S
  /** In the order of `blocksOf`. */
  readonly blocks: ReadonlyArray<LiveBlock>
  /** Keys that nothing reads after this step. */
  readonly release: ReadonlyArray<string>
  /** Keys that this step is the last to read, and whose values nothing else holds. It needs no copy of those. */
  readonly takes: ReadonlyArray<string>
  /** For a loop, the keys that start each round absent. */
  readonly resets: ReadonlyArray<string>
}

const ownReads = (step: Step, output: ReadonlyArray<string>): ReadonlyArray<string> => {
  switch (step.kind) {
    case "node":
      return step.reads.map((read) => read.key)
    case "branch":
      return step.selector.kind === "choose" ? step.selector.reads.map((read) => read.key) : [step.selector.key]
    case "map":
      return [step.over, ...step.collect.map((each) => each.from)]
    case "loop":
      return [step.until]
    case "end":
      return output
    case "parallel":
    case "race":
    case "fail":
      return []
  }
}

const keysRead = (step: Step, output: ReadonlyArray<string>): ReadonlyArray<string> => [
  ...ownReads(step, output),
  ...blocksOf(step).flatMap((block) => block.flatMap((inner) => keysRead(inner, output)))
]

/** Every key that a step may write to its context. */
export const keysWritten = (step: Step): ReadonlyArray<string> => {
  if (step.kind === "node") return keysWrittenBy(step)
  if (step.kind === "map") return [...step.collect.map((each) => each.into), ...present(step.failuresInto)]
  return [...blocksOf(step).flatMap((block) => block.flatMap(keysWritten)), ...winnerKey(step)]
}

/** The keys that later steps know of. An arm that leaves early takes its own with it. */
const keysLeft = (step: Step): ReadonlyArray<string> =>
  step.kind === "node" || step.kind === "map"
    ? keysWritten(step)
    : blocksOf(step)
        .filter((block) => !block.some(({ kind }) => kind === "end" || kind === "fail"))
        .flatMap((block) => block.flatMap(keysLeft))
        .concat(winnerKey(step))

const winnerKey = (step: Step): ReadonlyArray<string> => (step.kind === "race" ? present(step.into) : [])

const present = (key: string | undefined): ReadonlyArray<string> => (key === undefined ? [] : [key])

/** Whether a step calls one function of its user's, and has no options but these. */
const isFunctionWith = (step: Step, options: ReadonlyArray<keyof Policy>): boolean =>
  step.kind === "node" &&
  step.work.kind === "function" &&
  step.work.model === undefined &&
  Object.entries(step.policy).every(([name, value]) => value === undefined || options.includes(name as keyof Policy))

/** With these options a node's input is made once. */
const readOnce: ReadonlyArray<keyof Policy> = ["timeout", "limit", "breaker", "sends"]
/** With these its writes are always new values, and never some that it read or left in place. */
const writeAnew: ReadonlyArray<keyof Policy> = [...readOnce, "retry", "validate", "cache"]

/** `unshared` are the keys whose values only this block's context holds, and there under one name. */
const analyse = (
  block: Block,
  before: Iterable<string>,
  after: Iterable<string>,
  output: ReadonlyArray<string>,
  unshared: Set<string> = new Set()
): LiveBlock => {
  const facts = block.map((step) => ({ step, reads: keysRead(step, output), writes: keysWritten(step) }))
  const lastRead = new Map<string, number>()
  facts.forEach(({ reads }, index) => reads.forEach((key) => lastRead.set(key, index)))
  const reads = [...lastRead.keys()]
  for (const key of after) lastRead.set(key, Infinity)

  const known = new Set(before)
  const steps = facts.map((fact, index): LiveStep => {
    const { step } = fact
    const readLater = (key: string): boolean => (lastRead.get(key) ?? -1) > index
    const touched = [...new Set([...fact.reads, ...fact.writes])]
    const carried = step.kind === "loop" ? step.carry.map((field) => field.name) : []
    const resets = step.kind === "loop" ? fact.writes.filter((key) => !known.has(key) && !carried.includes(key)) : []
    const blocks = blocksOf(step).map((inner) => {
      if (step.kind === "map") return analyse(inner, [...known, step.as], ownReads(step, output), output)
      const nextRound = step.kind === "loop" ? [step.until, ...fact.reads.filter((key) => !resets.includes(key))] : []
      return analyse(inner, [...known, ...carried], [...touched.filter(readLater), ...nextRound], output)
    })
    for (const key of keysLeft(step)) known.add(key)

    const isLast = (key: string): boolean =>
      (!readLater(key) || fact.writes.includes(key)) && fact.reads.indexOf(key) === fact.reads.lastIndexOf(key)
    const takes = isFunctionWith(step, readOnce) ? fact.reads.filter((key) => unshared.has(key) && isLast(key)) : []
    if (isFunctionWith(step, writeAnew)) for (const key of fact.writes) unshared.add(key)
    else for (const key of touched) unshared.delete(key)
    return { step, blocks, resets, takes, release: touched.filter((key) => !readLater(key)) }
  })
  return { steps, reads, writes: [...new Set(facts.flatMap((fact) => fact.writes))] }
}

const analyseFlow = (flow: FlowGraph, ownsInput: boolean): LiveBlock => {
  const namesOf = (fields: FlowGraph["input"]) => [...fields, ...(flow.carry ?? [])].map(({ name }) => name)
  const [input, output] = [namesOf(flow.input), namesOf(flow.output)]
  return analyse(flow.steps, input, output, output, new Set(ownsInput ? input : []))
}

/** A flow's steps with their liveness. A subflow shares its input with the flow around it. */
export const livenessOf: Readonly<Record<"run" | "subflow", (flow: FlowGraph) => LiveBlock>> = {
  run: memoize((flow: FlowGraph) => analyseFlow(flow, true)),
  subflow: memoize((flow: FlowGraph) => analyseFlow(flow, false))
}
