// The same chain as a user of each library types it: every node reads the key before it and writes a new one.
const lines = (length, line) => Array.from({ length }, (_, index) => line(index, index + 1)).join("\n")

export const typedChains = {
  keyflow: {
    packages: ["keyflow", "effect"],
    source: (size) => `import * as S from "effect/Schema"
import { flow } from "keyflow"
export const chain = flow("chain", { input: { k0: S.Number } })
${lines(size, (a, b) => `.node("n${a}", { reads: ["k${a}"], writes: { k${b}: S.Number }, run: async ({ k${a} }) => ({ k${b}: k${a} + 1 }) })`)}
.output("k${size}")`
  },
  langgraph: {
    packages: ["@langchain/langgraph"],
    source: (size) => `import { Annotation, END, START, StateGraph } from "@langchain/langgraph"
const State = Annotation.Root({ ${lines(size + 1, (a) => `k${a}: Annotation<number>,`)} })
export const chain = new StateGraph(State)
${lines(size, (a, b) => `.addNode("n${a}", async ({ k${a} }) => ({ k${b}: k${a} + 1 }))`)}
${lines(size, (a) => `.addEdge(${a === 0 ? "START" : `"n${a - 1}"`}, "n${a}")`)}
.addEdge("n${size - 1}", END).compile()`
  },
  mastra: {
    packages: ["@mastra/core", "zod"],
    source: (size) => `import { createStep, createWorkflow } from "@mastra/core/workflows"
import { z } from "zod"
${lines(size + 1, (a) => `const s${a} = z.object({ k${a}: z.number() })`)}
${lines(size, (a, b) => `const n${a} = createStep({ id: "n${a}", inputSchema: s${a}, outputSchema: s${b}, execute: async ({ inputData }) => ({ k${b}: inputData.k${a} + 1 }) })`)}
export const chain = createWorkflow({ id: "chain", inputSchema: s0, outputSchema: s${size} })
${lines(size, (a) => `.then(n${a})`)}
.commit()`
  }
}
