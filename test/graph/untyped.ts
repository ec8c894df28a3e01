import { makeFlow } from "../../src/builder/make-flow.ts"
import { makeNode } from "../../src/builder/make-node.ts"
import { BrokenContract } from "../../src/graph/broken-contract.ts"

// The builder as a JavaScript caller has it.
export const flow: any = makeFlow
export const node: any = makeNode

export const run = () => {}

export const writer = (id: string, writes: object, options = {}) => node(id, { writes, run, ...options })
export const reader = (id: string, reads: object, options = {}) => node(id, { reads, run, ...options })
export const rewriter = (id: string, keys: object, options = {}) =>
  node(id, { reads: keys, writes: keys, run, ...options })

/** An arm or body of these nodes. */
export const steps =
  (...nodes: unknown[]) =>
  (builder: any) =>
    nodes.reduce((chain: any, each) => chain.node(each), builder)

export const problemsOf = (build: () => unknown) => {
  try {
    build()
    return []
  } catch (error) {
    if (error instanceof BrokenContract) return error.problems
    throw error
  }
}

export const sentencesOf = (build: () => unknown) => problemsOf(build).map(({ sentence }) => sentence)
