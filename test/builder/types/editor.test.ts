import { readFileSync } from "node:fs"
import { join } from "node:path"
import ts from "typescript-5"
import { beforeAll, expect, it } from "vitest"
import { inProject } from "./compile.ts"
import { prelude } from "./prelude.ts"

// `‸name‸` marks a place for the cursor.
const marked = `${prelude}
const small = flow("f", { input: { text: S.String, note: S.optional(S.String), order: Order, links: S.Array(S.String) } }).node(count)
small.node("n", { reads: ["‸reads‸"], run: (given) => {} })
small.node("n", { reads: ["text", "‸second read‸"], run: (given) => {} })
small.branch("b", { reads: ["‸choice‸"], choose: () => "a", arms: { a: (arm) => arm } })
small.branch("b", { on: "‸on‸", arms: { a: (arm) => arm } })
small.map("m", { over: "‸over‸", as: "link", body: (each) => each })
small.map("m", { over: "links", as: "link", body: (each) => each.node("n", { reads: ["‸body‸"], run: () => {} }) })
small.output("‸output‸")
small.output("text", "‸second output‸")
small.node("n", { reads: ["words", "note?"], run: (‸input‸given) => {} })
const ‸flow‸made = flow("made", { input: { text: S.String } }).node(count.with({ skipIf: () => true })).output("text", "words?")
‸node‸count
`

const parts = marked.split("‸")
const source = parts.filter((_, index) => index % 2 === 0).join("")
const places = parts.flatMap((name, index) =>
  index % 2 === 0
    ? []
    : [
        {
          name,
          at: parts
            .slice(0, index)
            .filter((_, each) => each % 2 === 0)
            .join("").length
        }
      ]
)

const completions: Record<string, Array<string>> = {}
const hovers: Record<string, string> = {}

beforeAll(() =>
  inProject([source], {}, (project) => {
    const file = join(project, "source-0.ts")
    const config = JSON.parse(readFileSync(join(project, "tsconfig.json"), "utf8"))
    const { options } = ts.parseJsonConfigFileContent(config, ts.sys, project)
    const service = ts.createLanguageService({
      ...ts.sys,
      useCaseSensitiveFileNames: () => true,
      getCurrentDirectory: () => project,
      getCompilationSettings: () => options,
      getDefaultLibFileName: ts.getDefaultLibFilePath,
      getScriptFileNames: () => [file],
      getScriptVersion: () => "1",
      getScriptSnapshot: (name) => ts.ScriptSnapshot.fromString(readFileSync(name, "utf8"))
    })
    for (const { name, at } of places) {
      if (source[at] === '"') {
        completions[name] = (service.getCompletionsAtPosition(file, at, {})?.entries ?? [])
          .map((entry) => entry.name)
          .toSorted()
      } else {
        hovers[name] = ts
          .displayPartsToString(service.getQuickInfoAtPosition(file, at)?.displayParts)
          .replace(/\s+/g, " ")
      }
    }
  })
)

const readable = ["links", "note", "note?", "order", "text", "words"]

it.each([
  ["reads", readable],
  ["second read", readable],
  ["choice", readable],
  ["on", [...readable, "order.status"].toSorted()],
  ["over", ["links", "note", "order", "text", "words"]],
  ["body", ["link", ...readable]],
  ["output", readable],
  ["second output", readable]
])("offers the available keys for: %s", (name, keys) => expect(completions[name]).toEqual(keys))

it.each([
  ["input", "(parameter) given: { words: number; note?: string; }"],
  ["flow", 'const made: Flow<"made", { text: string; }, { text: string; words?: number; }, never, never>'],
  ["node", 'const count: Node<"count", { text: string; }, { words: number; }, never, never, {}>']
])("shows plain types when hovering over: %s", (name, text) => expect(hovers[name]).toBe(text))
