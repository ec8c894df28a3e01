// What is measured. `target` is how many times faster than the fastest peer keyflow must be, and `aim` what it hopes
// for. `strict` work makes every contestant sync each step before the next. Those `onRequest` run only when named.
import { conversationRows } from "./conversations.ts"

const onSqlite = ["keyflow", "langgraph", "mastra", "mastra-v2", "floor"]
const onPostgres = ["keyflow", "keyflow-runner", "langgraph", "dbos", "floor"]

const withValues = ["keyflow", "keyflow-zod", "langgraph", "mastra"]

const inMemory = (title, work, target = 1) => ({
  title: `${title}, in memory`,
  work: { shape: "chain", store: "memory", ...work },
  entrants: withValues,
  rounds: 5,
  target,
  // Left out of the chart.
  minor: target === 1
})

const synced = ({ title, work }) => ({
  title: title.replace("in memory", "on SQLite, each synced"),
  work: { ...work, store: "sqlite", strict: true },
  entrants: [...withValues, "mastra-v2"],
  rounds: 5,
  target: 4
})

const passages = inMemory("20 nodes read 200 passages (50 kB)", { size: 20, data: "passages" }, 2)
const append = inMemory("60 nodes each append to a list of 100", { shape: "append", size: 60, data: "messages" }, 2)

// What agents carry comes first. From `memory` on, a node passes one integer, so those rows show an engine's own cost.
const measured = {
  ...conversationRows,
  passages,
  append,
  vectors: inMemory("10 nodes read 50 vectors of 768 numbers", { size: 10, data: "vectors" }),
  "sqlite-passages": synced(passages),
  "sqlite-append": synced(append),
  "shared-key": inMemory("A map of 100 items that each read 200 passages", {
    shape: "map",
    size: 100,
    concurrency: 100,
    data: "passages"
  }),
  tree: inMemory("10 nodes read a tree of 511 branches, 9 deep", { size: 10, data: "tree" }),
  text: inMemory("10 nodes read one text of 1 MB", { size: 10, data: "text" }),
  dates: inMemory("10 nodes read 200 records with Dates", { size: 10, data: "dates" }),
  unions: inMemory("10 nodes read 200 members of a union", { size: 10, data: "unions" }),
  // Its copies bring on full collections, so its rounds differ more than any other row's.
  bytes: { ...inMemory("10 nodes read 100 kB of bytes", { size: 10, data: "bytes" }), rounds: 15 },
  memory: {
    title: "100 async nodes, in memory",
    work: { shape: "chain", size: 100, store: "memory" },
    entrants: ["keyflow", "langgraph", "mastra", "floor"],
    rounds: 9,
    target: 2,
    aim: 5
  },
  sqlite: {
    title: "100 nodes on SQLite, each synced",
    work: { shape: "chain", size: 100, store: "sqlite", strict: true },
    entrants: onSqlite,
    rounds: 15,
    target: 4,
    aim: 5.5
  },
  concurrent: {
    title: "1,000 ten-node runs at once on SQLite",
    work: { shape: "chain", size: 10, runs: 1000, store: "sqlite" },
    entrants: ["keyflow", "langgraph", "mastra", "floor"],
    // It takes over twice as long here as Mastra's default.
    onRequest: ["mastra-v2"],
    rounds: 3,
    target: 10,
    aim: 20,
    memoryTarget: 2
  },
  "first-batch": {
    title: "1,000 ten-node runs on SQLite, first batch of a new process",
    kind: "cold",
    work: { shape: "chain", size: 10, runs: 1000, store: "sqlite" },
    entrants: ["keyflow", "langgraph", "mastra"],
    rounds: 3,
    target: 10
  },
  map: {
    title: "A map of 1,000 items at once on SQLite",
    work: { shape: "map", size: 1000, concurrency: 1000, store: "sqlite" },
    entrants: onSqlite,
    rounds: 5,
    target: 2,
    aim: 4
  },
  import: {
    title: "Importing the library",
    kind: "import",
    entrants: ["keyflow", "keyflow-barrel", "langgraph", "mastra", "dbos"],
    rivals: ["langgraph"],
    rounds: 7,
    target: 1,
    aim: 1.5
  },
  "pg-step": {
    title: "100 nodes on PostgreSQL, each synced",
    work: { shape: "chain", size: 100, store: "postgres", strict: true },
    entrants: onPostgres,
    rounds: 9,
    target: 2
  },
  "pg-concurrent": {
    title: "1,000 ten-node runs at once on PostgreSQL",
    work: { shape: "chain", size: 10, runs: 1000, store: "postgres" },
    entrants: onPostgres,
    rounds: 3,
    target: 5
  },
  "memory-map": {
    title: "A map of 100,000 items, in memory",
    work: { shape: "map", size: 100_000, store: "memory" },
    entrants: ["keyflow"],
    rounds: 3
  },
  types: {
    title: "Type-checking a chain of 40 nodes",
    kind: "types",
    work: { size: 40 },
    entrants: ["keyflow", "langgraph", "mastra"],
    rounds: 3
  },
  editor: {
    title: "An editor's delay after an edit to 40 nodes with nested structs, on TypeScript 5.9",
    kind: "editor",
    work: { size: 40 },
    entrants: ["keyflow", "keyflow-zod"],
    rounds: 15
  }
}

const tenTimes = (base, title, change, withPeers = false) => {
  const { kind, work, entrants } = measured[base]
  const others = entrants.filter((name) => name !== "keyflow" && name !== "floor")
  return {
    [`${base}-x10`]: {
      title,
      kind,
      base,
      work: { ...work, ...change },
      entrants: withPeers ? ["keyflow", ...others] : ["keyflow"],
      onRequest: withPeers ? [] : others,
      rounds: 3,
      patience: 6
    }
  }
}

export const rows = {
  ...measured,
  ...tenTimes("tool-loop", "An agent's 200 turns with a tool", { size: 200 }),
  ...tenTimes("thread", "A thread of 2,000 messages", { size: 2000 }),
  ...tenTimes("memory", "1,000 async nodes, in memory", { size: 1000 }, true),
  ...tenTimes("sqlite", "1,000 nodes on SQLite, each synced", { size: 1000 }, true),
  ...tenTimes("concurrent", "10,000 ten-node runs at once on SQLite", { runs: 10_000 }),
  ...tenTimes("map", "A map of 10,000 items at once on SQLite", { size: 10_000, concurrency: 10_000 }),
  ...tenTimes("pg-step", "1,000 nodes on PostgreSQL, each synced", { size: 1000 }),
  ...tenTimes("pg-concurrent", "10,000 ten-node runs at once on PostgreSQL", { runs: 10_000 }),
  ...tenTimes("memory-map", "A map of 1,000,000 items, in memory", { size: 1_000_000 }),
  ...tenTimes("types", "Type-checking a chain of 400 nodes", { size: 400 }, true)
}

/** These run only when named, since they take long. */
export const extraRows = ["thread-x10", "memory-map", "memory-map-x10", "pg-step-x10", "pg-concurrent-x10"]
