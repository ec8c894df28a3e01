import * as Effect from "effect/Effect"
import type * as Tracer from "effect/Tracer"
import type { FlowGraph, NodeStep, Values, Work, Write } from "../graph/graph.ts"
import { type LiveBlock, livenessOf } from "../graph/liveness.ts"
import type { Failed } from "../graph/model-work.ts"
import { type NodeKind, nodeKindOf, type Completion } from "../journal/events.ts"
import type { Failure } from "../journal/failure.ts"
import { prefixIn, type Side, sidePath } from "../journal/path.ts"
import type { Cell, Cells } from "../values/cell.ts"
import type { Lane } from "./lane.ts"
import type { Permits } from "./permits.ts"
import type { RunState } from "./run-state.ts"

/** The keys that the steps of one flow, arm or item share. */
export type KeyContext = Map<string, Cell>

/** How a block finished: at its last step, or at an `arm.end()`. */
export type Flowing = "next" | "end"

/** Where in a run a block stands. */
export interface Frame {
  readonly run: RunState
  readonly interpreter: Interpreter
  /** What goes before an id to make its path. */
  readonly prefix: string
  /** The path of the step around the block. */
  readonly parent: string
  /** The flows around the block, with their versions. */
  readonly flows: string
  /** Failures up to this `seq` no longer count: a step around this one has been tried again since. */
  readonly since: number
  readonly lane: Lane
  /** By a limit's key, the one permit of it that a subflow around this block holds. Its own nodes take turns in it. */
  readonly heldPermits: ReadonlyMap<string, Permits> | undefined
  /** Set inside a program, in a run that may use only some tools. */
  readonly toolIds: ReadonlyMap<Work, string> | undefined
}

/** Blocks hold nodes and nodes hold blocks. Each reaches the other through this, so their files form no cycle. */
export interface Interpreter {
  readonly runBlock: (block: LiveBlock, context: KeyContext, frame: Frame) => Effect.Effect<Flowing, Failure>
  readonly perform: Perform
}

/** Where a producer hands the items of one write to a streaming map. */
export interface Feed {
  readonly write: Write
  /** Ends when the map has room for more. */
  offer(item: Cell, attempt: number): Effect.Effect<void>
}

/** A node with what it reads, which is enough to judge its writes. */
export interface Subject {
  readonly step: NodeStep
  readonly path: string
  /** By the node's own names. */
  readonly reads: Cells
}

/** One execution of a node. */
export interface Call extends Subject {
  readonly run: RunState
  readonly kind: NodeKind
  reads: Cells
  /** The number of the attempt in hand. */
  attempt: number
  /** The keys whose values it gets without a copy, since nothing will read them again. */
  readonly takes?: ReadonlyArray<string> | undefined
  /** Its failed attempts so far. */
  failures?: Array<Failed<Failure>>
  feed?: Feed | undefined
  /** In place of the span that its id would give it. */
  named?: { readonly name: string; readonly attributes: Values } | undefined
  span?: Tracer.Span | undefined
  /** For an escalation, the node that failed, and how. */
  escalates?: { readonly node: Subject; readonly failure: Failure }
  /** Its function stands in for an answer, so keyflow says who gave it: nobody. */
  standsIn?: boolean
  /** No other step that has been in flight at several crashes runs beside this attempt. */
  alone?: boolean
  /** Its latest model call, or its program's, and what that program's other steps have written since. */
  transcript?: { cell: Cell | undefined; since: Array<Cell> }
  /** Set while the promise of an attempt that was cut off is still going. Calls back when it ends. */
  whenStopped?: ((then: () => void) => void) | undefined
  /** Set as soon as the node has its writes, which an interruption on the way out must not hide. */
  result?: NodeResult
}

export type NodeResult =
  | { readonly writes: Cells; readonly via?: NonNullable<Completion["via"]> }
  | { readonly writes?: undefined; readonly failure: Failure | undefined }

export type Performed = Effect.Effect<NodeResult, Failure>

export type Perform = (call: Call, frame: Frame) => Performed

export const callOf = (
  step: NodeStep,
  context: Cells,
  { run, prefix }: Frame,
  takes?: ReadonlyArray<string>
): Call => ({
  run,
  step,
  path: prefix + step.id,
  kind: nodeKindOf(step),
  reads: gather(step.reads, context),
  attempt: 1,
  // A journal may read any value again.
  takes: run.journal === undefined ? takes : undefined
})

/** The call of a step that keyflow adds beside a node. */
export const sideCall = (call: Call, side: Side, kind: NodeKind, step: NodeStep, index?: number): Call => ({
  run: call.run,
  step,
  path: sidePath(call.path, side, index),
  kind,
  reads: call.reads,
  attempt: 1
})

/** Performs a step beside the node at `parent`. */
export const performBeside = (call: Call, frame: Frame, parent: string): Performed =>
  frame.interpreter.perform(call, { ...frame, parent })

/** Runs a flow's steps over its own context, and gives the cells of its output and of what it carries. */
export const runFlow = (flow: FlowGraph, context: KeyContext, frame: Frame): Effect.Effect<Cells, Failure> => {
  const flows = `${frame.flows}/${flow.id}@${flow.version}`
  const kept = [...flow.output, ...(flow.carry ?? [])].map(({ name }) => name)
  const block = livenessOf[frame.prefix === "" ? "run" : "subflow"](flow)
  return Effect.flatMap(frame.interpreter.runBlock(block, context, { ...frame, flows }), () =>
    frame.run.load(pick(context, kept))
  )
}

/** The frame of the block at `block`, inside the step at `parent`. */
export const enter = (frame: Frame, parent: string, block: string): Frame => ({
  ...frame,
  parent,
  prefix: prefixIn(block)
})

type Renames = ReadonlyArray<{ readonly name: string; readonly key: string }>

/** The cells that `reads` name, under the reader's own names. */
export const gather = (reads: Renames, context: Cells): KeyContext => {
  const cells: KeyContext = new Map()
  for (const { name, key } of reads) assign(cells, name, context.get(key))
  return cells
}

/** Cells under a node's own names, moved to the keys that the context knows them by. */
export const byKey = (fields: Renames, cells: Cells): KeyContext => {
  const keyed: KeyContext = new Map()
  for (const { name, key } of fields) assign(keyed, key, cells.get(name))
  return keyed
}

/** The cells of those keys that are present. */
export const pick = (context: Cells, keys: ReadonlyArray<string>): KeyContext => {
  const picked: KeyContext = new Map()
  for (const key of keys) assign(picked, key, context.get(key))
  return picked
}

/** The cells of a flow's output, without those that it only carries. */
export const outputIn = (context: Cells, { output }: FlowGraph): Cells =>
  pick(
    context,
    output.map(({ name }) => name)
  )

export const assign = (context: KeyContext, key: string, cell: Cell | undefined): void => {
  if (cell === undefined) context.delete(key)
  else context.set(key, cell)
}
