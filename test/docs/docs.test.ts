import { existsSync, globSync, readFileSync } from "node:fs"
import { dirname, join, resolve } from "node:path"
import { expect, it } from "vitest"
import { compile } from "../builder/types/compile.ts"

const root = resolve(import.meta.dirname, "../..")
const pages = globSync(["README.md", "docs/*.md"], { cwd: root }).map((name) => ({
  name,
  text: readFileSync(join(root, name), "utf8")
}))

const blocks = pages.flatMap(({ name, text }) =>
  Array.from(text.matchAll(/^```ts( fails)?\n(.*?)^```\n+(?:```text\n(.*?)^```)?/gms), (match, index) => ({
    name: `${name}, block ${index + 1}`,
    source: `${match[2]}\nexport {}\n`,
    shownError: match[1] && match[3]
  }))
)

it("every code block compiles, and one marked `fails` gives the error that follows it", async () => {
  expect(blocks.length).toBeGreaterThan(5)
  const diagnostics = await compile(Object.fromEntries(blocks.map(({ name, source }) => [name, source])))
  for (const { name, shownError } of blocks) {
    const messages = diagnostics[name].map(({ message }) => message)
    const errors = messages.map((message) => (shownError && message.includes(shownError.trim()) ? shownError : message))
    expect.soft(errors, name).toEqual(shownError ? [shownError] : [])
  }
})

it("every link to a file leads to one", () => {
  const links = pages.flatMap(({ name, text }) =>
    Array.from(text.matchAll(/\]\((?!https?:|#)([^)#]+)/g), ([, target]) => join(dirname(name), target))
  )
  expect(links.length).toBeGreaterThan(5)
  expect(links.filter((link) => !existsSync(join(root, link)))).toEqual([])
})
