import { readFileSync } from "node:fs"
import { join } from "node:path"
import { afterAll, beforeAll, describe, expect, it } from "vitest"
import { makeProject, repository, startNode } from "../cli/project.ts"

const bees = `---
title: "Keeping bees"
tags: [frontmatter]
---

# Ignored heading

Bees live in a [hive](https://example.com), and a hive holds *thousands* of bees.
Dr. Hale opens the hive &amp; counts the bees.

\`\`\`js
const codeword = codeword + codeword
\`\`\`
`
const sentence = (index: number) =>
  `River ${index} ${"carries silt past the old mill and ".repeat(3)}reaches the delta.`

const project = makeProject({
  "notes/bees.md": bees,
  "notes/windows.md": `\uFEFF${bees.replaceAll("\n", "\r\n")}`,
  "notes/deep/rivers.txt": [1, 2, 3, 4, 5].map(sentence).join(" "),
  "notes/endless.txt": "word ".repeat(200),
  "notes/japanese.md": "# 東京の電車\n\n東京の電車は便利です。電車は毎日走ります。",
  "notes/empty.md": "",
  "notes/markup.txt": "<script>alert(1)</script> \x1b[2J [link](x)",
  "notes/latin1.txt": Buffer.from("café", "latin1"),
  "notes/binary.md": new Uint8Array([1, 0, 2, 0]),
  "notes/photo.png": "not text"
})
afterAll(project.remove)

const main = (...paths: Array<string>) =>
  startNode([join(repository, "examples/digest/main.ts"), ...paths], project.folder).done

describe("the digest flow", () => {
  let output: { entries: Array<{ file: string; summary: string; keywords: Array<string> }>; unreadable: unknown }
  const entry = (name: string) => output.entries.find(({ file }) => file.endsWith(name))

  beforeAll(async () => {
    const input = JSON.stringify({ paths: ["notes", "notes/bees.md", "gone.md"], saveAs: "out/all.md" })
    const { stdout } = await project.keyflow("run", join(repository, "examples/digest/flow.ts"), "--input", input)
    output = JSON.parse(stdout)
  })

  it("summarizes prose, and leaves out front matter, markup and code", () => {
    expect(entry("bees.md")).toMatchObject({
      title: "Keeping bees",
      summary: "Bees live in a hive, and a hive holds thousands of bees. Dr. Hale opens the hive & counts the bees."
    })
    expect(entry("bees.md")?.keywords.slice(0, 2)).toEqual(["bees", "hive"])
  })

  it("reads a file with a BOM and CRLF as it reads a clean one", () => {
    expect({ ...entry("windows.md"), file: "" }).toEqual({ ...entry("bees.md"), file: "" })
  })

  it("tightens a long summary to whole sentences, and cuts only a single one", () => {
    expect(entry("rivers.txt")?.summary).toBe(sentence(1))
    expect(entry("endless.txt")?.summary).toBe(`${"word ".repeat(50).trim()}…`)
  })

  it("finds words in a script without spaces", () => {
    expect(entry("japanese.md")?.keywords.slice(0, 2)).toEqual(["電車", "東京"])
  })

  it("lists what cannot be read, and digests each other file once", () => {
    expect(output.entries).toHaveLength(7)
    expect(entry("empty.md")).toMatchObject({ summary: "", keywords: [] })
    expect(output.unreadable).toEqual([
      { file: join("notes", "binary.md"), reason: expect.stringContaining("binary") },
      { file: join("notes", "latin1.txt"), reason: expect.stringContaining("not UTF-8") },
      { file: "gone.md", reason: expect.stringContaining("no such file") }
    ])
  })

  it("keeps a file's text from becoming markup in the digest", () => {
    const digest = readFileSync(join(project.folder, "out/all.md"), "utf8")
    expect(digest).toContain(String.raw`\<script\>alert(1)\</script\> \\u001b\[2J \[link\](x)`)
  })
})

describe("the digest program", () => {
  it("shows its progress and the digest, and saves it", async () => {
    const { status, stdout, stderr } = await main("notes")
    expect(stderr).toMatch(/✓ read .*7 done · 2 failed/)
    expect(stdout).toMatch(/Keeping bees[^]*Could not be read[^]*latin1\.txt/)
    expect(stdout.match(/^Summarized by: .*/gm)).toEqual(Array(7).fill("Summarized by: rules"))
    expect(stdout).toContain("KEYFLOW_MODEL")
    expect(stdout).not.toContain("\x1b")
    expect(readFileSync(join(project.folder, ".keyflow/digest.md"), "utf8")).toContain("## Keeping bees")
    expect(status).toBe(0)

    const [, id] = /run keyflow -- serve .*flow\.ts --open (\S+)\n$/.exec(stdout) ?? []
    expect((await project.keyflow("runs")).stdout).toMatch(new RegExp(`${id}.*completed`))
  })

  it("reads the project's own docs by default", async () => {
    const { status, stdout } = await main()
    expect(stdout).toMatch(/README\.md[^]*cli\.md/)
    expect(stdout).not.toContain("Could not be read")
    expect(status).toBe(0)
  })

  it("fails when no file could be read", async () => {
    expect(await main("gone.md")).toMatchObject({ status: 1, stdout: expect.stringContaining("no such file") })
  })
})
