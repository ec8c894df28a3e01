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

const anchorsOf = (text: string) =>
  Array.from(text.matchAll(/^#+ (.*)$/gm), ([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-")
  )

it("every link to a section leads to one", () => {
  const anchors = new Set(pages.flatMap(({ name, text }) => anchorsOf(text).map((anchor) => `${name}#${anchor}`)))
  const links = pages.flatMap(({ name, text }) =>
    Array.from(
      text.matchAll(/\]\((?!https?:)([^)#]*)(#[^)]+)/g),
      ([, target, anchor]) => (target === "" ? name : join(dirname(name), target)) + anchor
    )
  )
  expect(links.length).toBeGreaterThan(5)
  expect(links.filter((link) => !anchors.has(link))).toEqual([])
})

it("the README leads to every page", () => {
  const readme = readFileSync(join(root, "README.md"), "utf8")
  expect(pages.map(({ name }) => name).filter((name) => !readme.includes(`](${name})`))).toEqual(["README.md"])
})
