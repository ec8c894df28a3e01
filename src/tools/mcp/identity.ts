import { readFileSync } from "node:fs"

/** How keyflow introduces itself to the other side. */
export const identity = (): { readonly name: string; readonly version: string } => ({
  name: "keyflow",
  version: JSON.parse(readFileSync(new URL("../../../package.json", import.meta.url), "utf8")).version
})
