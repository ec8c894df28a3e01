import type { Field, NodeStep, Read, Work } from "../graph/graph.ts"
import { parseFields, underOwnNames } from "./keys.ts"
import { Given, siteOf } from "./options.ts"
import { parsePolicy, policyOptions } from "./policy.ts"
import { type NodeValue, nodeValue } from "./values.ts"

/** What sets one kind of node apart: the options of its own, and the work that they describe. */
export interface NodeKind<Option extends string> {
  readonly options: ReadonlyArray<Option>
  readonly work: (options: Readonly<Record<Option, Given>>, writes: ReadonlyArray<Field>) => Work
  /** The writes that its options add to the declared ones. */
  readonly ownWrites?: (options: Readonly<Record<Option, Given>>) => ReadonlyArray<Field> | undefined
}

export const functionKind: NodeKind<"run"> = {
  options: ["run"],
  work: ({ run }) => ({ kind: "function", run: run.callback() })
}

export const parseNode = <Option extends string>(
  kind: NodeKind<Option>,
  id: string,
  definition: Given,
  parseReads: (given: Given) => ReadonlyArray<Read>
): NodeStep => {
  const options = definition.options(["description", "reads", "writes", ...kind.options, ...policyOptions])
  const reads = parseReads(options.reads)
  const writes = parseFields(options.writes)
  const work = kind.work(options, writes)
  return {
    kind: "node",
    id,
    description: options.description.ifGiven((text) => text.string()),
    reads,
    writes: underOwnNames([...writes, ...(kind.ownWrites?.(options) ?? [])]),
    work,
    policy: parsePolicy(options, work)
  }
}

export type NodeFactory = (id: unknown, definition: unknown) => NodeValue

/** The factory of a kind of reusable node: schemas on both sides, and the options that all nodes share. */
export const nodeFactory =
  <Option extends string>(kind: NodeKind<Option>) =>
  (id: unknown, definition: unknown): NodeValue => {
    const site = siteOf("Node", id, [])
    return nodeValue(
      parseNode(kind, site.id, new Given(site, definition), (reads) => underOwnNames(parseFields(reads)))
    )
  }

/** `node(...)`, without its types. */
export const makeNode: NodeFactory = nodeFactory(functionKind)
