import { readFile } from "node:fs/promises"
import { extname } from "node:path"
import { refusal } from "./refusal.ts"

const folder = new URL("../../dist/inspector/", import.meta.url)

const types: Readonly<Record<string, string>> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
  ".png": "image/png",
  ".woff2": "font/woff2"
}

const policy = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self' data:",
  "font-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'"
].join("; ")

/** Only plain names are served, and nothing is decoded, so no path can leave the folder. */
export const inspectorFile = async (path: string, method: string): Promise<Response> => {
  const name = path === "/" ? "index.html" : /^\/(index\.html|assets\/[\w-][\w.-]*)$/.exec(path)?.[1]
  const type = name && types[extname(name)]
  const content = name && type ? await readFile(new URL(name, folder)).catch(() => undefined) : undefined
  if (!type || content === undefined)
    throw refusal("NotFound", path === "/" ? "The inspector has not been built." : "There is no such file.")
  if (method !== "GET" && method !== "HEAD") throw refusal("MethodNotAllowed", "A file can only be read.")
  return new Response(method === "GET" ? content : null, {
    headers: { "content-type": type, "content-security-policy": policy, "referrer-policy": "no-referrer" }
  })
}
