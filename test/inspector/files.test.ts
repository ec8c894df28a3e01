import { afterAll, expect, it } from "vitest"
import { serve } from "./support.ts"

const { origin, stop } = await serve()
afterAll(stop)

it("serves the page and its files with no token, under a policy that allows only its own origin", async () => {
  const page = await fetch(`${origin}/`)
  expect(page.headers.get("content-type")).toBe("text/html; charset=utf-8")
  const policy = page.headers.get("content-security-policy") ?? ""
  expect(policy).toMatch(/^default-src 'none';.*frame-ancestors 'none'/)
  const sources = policy.split("; ").flatMap((directive) => directive.split(" ").slice(1))
  expect(new Set(sources)).toEqual(new Set(["'none'", "'self'", "data:"]))

  const names = Array.from((await page.text()).matchAll(/(?:src|href)="(.*?)"/g), ([, name]) => name)
  for (const name of names) expect(name).toMatch(/^\.\/assets\//)
  const files = await Promise.all(names.map((name) => fetch(`${origin}/${name}`, { method: "HEAD" })))
  expect(files.map(({ headers }) => headers.get("content-type")).toSorted()).toEqual([
    "image/svg+xml",
    "text/css; charset=utf-8",
    "text/javascript; charset=utf-8"
  ])
})

it.each(["/assets/missing.js", "/assets/", "/assets/..%2F..%2Findex.js", "/index.js"])(
  "has no file %s",
  async (path) => {
    expect((await fetch(origin + path)).status).toBe(404)
  }
)

it("lets a file only be read", async () => {
  expect((await fetch(`${origin}/`, { method: "POST" })).status).toBe(405)
})
