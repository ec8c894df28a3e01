import { fieldNames, flowTitle, type Label, labelOf, partsOf, visible } from "./diagram-labels.ts"
import type { Block, FlowGraph, Step } from "./graph.ts"

// Mermaid reads HTML, Markdown, icons and directives even inside quotes, so only plain prose is left as it is.
// It also takes any line that holds "direction TB" for a statement, and "www." for a link.
const special =
  /[^\p{L}\p{M}\p{N} ,?()_.-]|(?<![\p{L}\p{N}])[_.-]|[_.-](?![\p{L}\p{N}])|(?<=direction) |(?<=www)\.|(?<=^\d+)\)/giu

const escaped = (text: string): string => visible(text).replace(special, (character) => `#${character.codePointAt(0)};`)

const quoted = ({ title, details }: Label): string => `"${[title, ...details].map(escaped).join("<br/>")}"`

/** The start of an arrow whose end is not drawn yet. */
interface Loose {
  readonly from: string
  readonly label?: string | undefined
}

const shapes = {
  box: ["[", "]"],
  round: ["([", "])"],
  choice: ["{{", "}}"],
  framed: ["[[", "]]"],
  dot: ["((", "))"]
} as const

/** Ids are made up, because a user's may be a keyword such as `end`, or be used again in another arm. */
class Chart {
  readonly #shapes: Array<string> = []
  // Arrows come last: one inside a subgraph would pull both of its ends into it.
  readonly #arrows: Array<string> = []
  #count = 0
  #indent = "  "

  add(shape: keyof typeof shapes, label: Label, after: ReadonlyArray<Loose>): string {
    const id = `n${++this.#count}`
    this.#shapes.push(`${this.#indent}${id}${shapes[shape][0]}${quoted(label)}${shapes[shape][1]}`)
    this.link(after, id)
    return id
  }

  link(after: ReadonlyArray<Loose>, to: string, arrow = "-->"): void {
    for (const { from, label } of after) {
      this.#arrows.push(`  ${from} ${arrow}${label === undefined ? "" : `|"${escaped(label)}"|`} ${to}`)
    }
  }

  group<A>(title: string, draw: () => A): A {
    const indent = this.#indent
    this.#shapes.push(`${indent}subgraph n${++this.#count}["${escaped(title)}"]`)
    this.#indent += "  "
    const drawn = draw()
    this.#indent = indent
    this.#shapes.push(`${indent}end`)
    return drawn
  }

  toString(): string {
    return ["flowchart TD", ...this.#shapes, ...this.#arrows].join("\n")
  }
}

const drawBlock = (chart: Chart, block: Block, after: ReadonlyArray<Loose>): ReadonlyArray<Loose> =>
  block.reduce((loose, step) => drawStep(chart, step, loose), after)

const drawStep = (chart: Chart, step: Step, after: ReadonlyArray<Loose>): ReadonlyArray<Loose> => {
  const label = labelOf(step)
  if (step.kind === "end" || step.kind === "fail") {
    chart.add("round", label, after)
    return []
  }
  const parts = partsOf(step)
  if (parts.length === 0) return [{ from: chart.add("box", label, after) }]

  // A subgraph's title has room for one line, so the details go in the shape that opens it.
  const [title = step.id, ...details] = label.details
  return chart.group(label.title, () => {
    const head = chart.add(step.kind === "branch" ? "choice" : "framed", { title, details }, after)
    const ends = parts.flatMap(({ name, steps }) => drawBlock(chart, steps, [{ from: head, label: name }]))
    if (step.kind === "parallel") return [{ from: chart.add("dot", { title: "all", details: [] }, ends) }]
    if (step.kind === "node" && step.work.kind === "program") {
      // Each part returns to the program, which chooses the next one or ends.
      chart.link(ends, head, "-.->")
      return [{ from: head }]
    }
    if (step.kind !== "loop") return ends
    const test = chart.add("choice", { title: step.until, details: [] }, ends)
    chart.link([{ from: test, label: "false" }], head, "-.->")
    return [{ from: test }]
  })
}

/** A flow as a Mermaid flowchart. Use it in Markdown, where GitHub and most editors draw it. */
export const toMermaid = (graph: FlowGraph): string => {
  const chart = new Chart()
  const start = chart.add("round", { title: flowTitle(graph), details: fieldNames("input", graph.input) }, [])
  const ends = drawBlock(chart, graph.steps, [{ from: start }])
  chart.add("round", { title: fieldNames("output", graph.output)[0] ?? "done", details: [] }, ends)
  return chart.toString()
}
