import * as S from "effect/Schema"
import { expect, it } from "vitest"
import { toMermaid } from "../../src/graph/diagram-mermaid.ts"
import { toOutline } from "../../src/graph/diagram-outline.ts"
import { calling, modelNode } from "./model-nodes.ts"
import { flow, node, run, sentencesOf } from "./untyped.ts"

const cache = { ttl: 1 }

it.each([
  [{ compensate: run }, { cache }, "has both cache and compensate"],
  [{ confirm: true }, { cache }, "has cache, but asks a question inside"],
  [{}, { onCrash: "escalate" }, 'Give "onCrash" to its tools.']
])("refuses a tool with %o in a program with %o", (ofTool, ofProgram, words) => {
  const build = (options) => () =>
    flow("f")
      .node(calling("help", node("tool", { run, ...ofTool }), {}, options))
      .output()
  expect(sentencesOf(build(ofProgram))).toEqual([expect.stringContaining(words)])
  expect(sentencesOf(build({}))).toEqual([])
})

it("draws model nodes, a program's parts and a streaming map", () => {
  const { graph } = flow("f")
    .node(modelNode("list", { writes: { xs: S.Array(S.String) }, run }))
    .map("each", {
      over: "xs",
      as: "x",
      stream: true,
      body: (each) => each.node(calling("help", node("tool", { run }), {}))
    })
    .output()
  expect(toOutline(graph).split("\n")).toEqual([
    "flow f",
    "├─ llm list  writes xs",
    "└─ map each  over xs as x · streamed · 5 at a time",
    "   └─ agent help",
    "      └─ call:",
    "         └─ tool"
  ])
  expect(toMermaid(graph)).toContain('  n6 -->|"call"| n7\n  n7 -.-> n6\n  n6 --> n8')
})
