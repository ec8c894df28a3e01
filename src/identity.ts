import { readFileSync } from "node:fs"

/** How keyflow introduces itself, on the command line and over MCP. */
export const identity = (): { readonly name: string; readonly version: string } => ({
  name: "keyflow",
  version: JSON.parse(readFileSync(new URL("../package.json", import.meta.url), "utf8")).version
})
