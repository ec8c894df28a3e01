import * as AST from "effect/SchemaAST"
import { BrokenContract, type Problem } from "../graph/broken-contract.ts"
import type { Block, FlowGraph, Read, Step } from "../graph/graph.ts"
import { absentKey, missingKey } from "../graph/sentences.ts"
import type { Position } from "./invalid-definition.ts"
import { type Fields, hint, type Item, type Report } from "./item.ts"
import type { Registry } from "./registry.ts"

export interface KnownKey {
  readonly type: AST.AST
  readonly certain: boolean
}

export type Keys = ReadonlyMap<string, KnownKey>

/** The keys that templates and expressions can see at one place. */
export interface View {
  /** Such as `Node "greet"`. */
  readonly who: string
  /** Undefined in the first pass, which is there to find them. */
  readonly keys: Keys | undefined
  readonly report: Report
  /** Reports a key that is not there. */
  readonly missing: (name: string, at: Position) => void
}

/** Where a step or an arm came from, to place the checker's problems. */
export interface Origin {
  readonly item: Item
  readonly keys?: Keys | undefined
}

/** Ends the path of an `end` or a `fail`, which has no id. */
export const exitSegment = "/exit"

/** One pass over the steps of one flow. */
export interface Pass {
  readonly registry: Registry
  readonly restricted: boolean
  readonly report: Report
  readonly missing: (who: string, name: string, at: Position, keys: Keys | undefined) => void
  /** The keys before the step that an item made, as the pass before found them. */
  readonly keysAt: (item: Item) => Keys | undefined
  readonly made: (step: Step, item: Item) => void
  readonly locate: (path: ReadonlyArray<string>, origin: Origin) => void
  /** Notes a step that could not be made, so that what it would write is not missed after it. */
  readonly lost: (at: Position) => void
  readonly block: (item: Item, path: ReadonlyArray<string>) => Block
  readonly subflow: (item: Item, id: string) => FlowGraph
}

/** The step being made. */
export interface StepDraft extends View {
  readonly pass: Pass
  readonly id: string
  readonly path: ReadonlyArray<string>
  readonly item: Item
  readonly fields: Fields
}

export const viewAt = (pass: Pass, who: string, item: Item): View => {
  const keys = pass.keysAt(item)
  return { who, keys, report: pass.report, missing: (name, at) => pass.missing(who, name, at, keys) }
}

/** What an option of a node sees: these of its reads or writes, and no other key. */
export const viewOf = (
  { who, keys: around, report }: Omit<View, "missing">,
  option: string,
  entries: ReadonlyArray<Read>
): View => {
  const keys = new Map(
    entries.map(({ name, schema, optional }) => [name, { type: schema?.ast ?? AST.any, certain: !optional }])
  )
  const names = [...keys.keys()].join(", ") || "nothing"
  return {
    who,
    keys: around && keys,
    report,
    missing: (name, at) =>
      report(at, `${who} has "${name}" in "${option}", which sees only ${names}.${hint(name, keys.keys())}`)
  }
}

export const missingSentence = (who: string, name: string, keys: Keys | undefined): string =>
  missingKey(who, name) +
  hint(
    name,
    [...(keys?.keys() ?? [])].filter((key) => !isPrivate(key))
  )

const anything: KnownKey = { type: AST.any, certain: true }

/** A key that is reported stands for anything, so that one mistake is one problem. */
export const lookUp = (view: View, name: string, at: Position, optional = false): KnownKey => {
  const key = view.keys === undefined ? anything : view.keys.get(name)
  if (key === undefined) view.missing(name, at)
  else if (!key.certain && !optional) view.report(at, absentKey(view.who, name))
  return key ?? anything
}

/** A key that only generated steps use. It is unique, since its path is. */
export const privateKey = (path: ReadonlyArray<string>, name: string): string =>
  `~${[...path, name].join("/")}`.replaceAll(".", "%2E").replaceAll("?", "%3F")

export const isPrivate = (key: string): boolean => key.startsWith("~")

/** Where the option that a problem names stands, or the nearest one around it. */
const placeOf = ({ option: [name = "", ...deeper] = [], rule }: Problem, fields: Fields): Position | undefined => {
  const field = fields.get(name)
  const item = field && deeper.reduce((outer, inner) => outer.fields?.get(inner) ?? outer, field)
  return rule === "unknownOption" ? (item?.label ?? item) : item
}

/**
 * Gives options to one of the builder's parsers, which stop at their first problem. So each option that is refused
 * is reported and left out, or replaced by its stand-in, and the rest are tried again.
 */
export const tolerantly = <A>(
  { item, fields, report }: Pick<StepDraft, "item" | "fields" | "report">,
  options: Readonly<Record<string, unknown>>,
  parse: (options: Readonly<Record<string, unknown>>) => A,
  standIns: Readonly<Record<string, unknown>> = {}
): A | undefined => {
  const left = { ...options }
  const refused = new Set<string>()
  for (;;) {
    try {
      return parse(left)
    } catch (error) {
      if (!(error instanceof BrokenContract)) throw error
      const name = error.problems[0]?.option?.[0]
      if (name !== undefined && refused.has(name)) return undefined
      for (const problem of error.problems) report(placeOf(problem, fields) ?? item, problem.sentence)
      if (name === undefined || !(fields.has(name) || name in standIns)) return undefined
      refused.add(name)
      left[name] = standIns[name]
    }
  }
}
