// After the examples on `StateGraph` and `Send`. `Annotation` state is not validated, which is LangGraph's quicker way.
import { randomUUID } from "node:crypto"
import { Annotation, END, Send, START, StateGraph } from "@langchain/langgraph"

function chainOf(length) {
  const graph = new StateGraph(Annotation.Root({ n: Annotation }))
  for (let index = 0; index < length; index++) {
    graph.addNode(`n${index}`, async ({ n }) => ({ n: n + 1 }))
    graph.addEdge(index === 0 ? START : `n${index - 1}`, `n${index}`)
  }
  return graph.addEdge(`n${length - 1}`, END)
}

function map() {
  const results = Annotation({ reducer: (all, more) => all.concat(more), default: () => [] })
  return new StateGraph(Annotation.Root({ items: Annotation, results }))
    .addNode("add", async ({ n }) => ({ results: [n + 1] }))
    .addConditionalEdges(START, ({ items }) => items.map((n) => new Send("add", { n })))
    .addEdge("add", END)
}

const checkpointers = {
  memory: async () => ({}),
  async sqlite(file, strict) {
    const { SqliteSaver } = await import("@langchain/langgraph-checkpoint-sqlite")
    const checkpointer = SqliteSaver.fromConnString(file)
    checkpointer.setup()
    if (strict) checkpointer.db.pragma("synchronous = FULL")
    return { checkpointer, synchronous: () => [checkpointer.db.pragma("synchronous", { simple: true })] }
  },
  async postgres(url) {
    const { PostgresSaver } = await import("@langchain/langgraph-checkpoint-postgres")
    const checkpointer = PostgresSaver.fromConnString(url)
    await checkpointer.setup()
    return { checkpointer }
  }
}

export async function open({ shape, size, store, location, strict }) {
  const { checkpointer, synchronous } = await checkpointers[store](location, strict)
  const graph = (shape === "chain" ? chainOf(size) : map()).compile({ checkpointer })
  // With no `maxConcurrency`, every item of a map runs at once.
  const run = (input) =>
    graph.invoke(input, {
      recursionLimit: size + 1,
      ...(checkpointer && { configurable: { thread_id: randomUUID() } }),
      ...(strict && { durability: "sync" })
    })
  return { run, synchronous }
}
