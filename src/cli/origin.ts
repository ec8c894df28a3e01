import { isAbsolute, relative, sep } from "node:path"
import { fileURLToPath } from "node:url"

const keyflowCode = fileURLToPath(new URL("..", import.meta.url))

/** A frame of a stack, or the `file:line` that Node puts above a syntax error. */
const location = /^(?:\s+at (?:async )?(?:.*? \()?)?((?:file:\/\/|\/|[A-Z]:\\).+?):(\d+)(?::\d+\)?)?$/gm

/** The line of the user's own code where an error arose, such as `flows/order.ts:12`: all of a stack that they need. */
export const originOf = (error: unknown): string | undefined => {
  if (!(error instanceof Error)) return undefined
  for (const [, place = "", line] of (error.stack ?? "").matchAll(location)) {
    const file = isAbsolute(place) ? place : fileURLToPath(place)
    if (file.startsWith(keyflowCode) || file.includes(`${sep}node_modules${sep}`)) continue
    return `${relative(".", file)}:${line}`
  }
  return undefined
}
