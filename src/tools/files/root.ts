import { constants, open, realpath } from "node:fs/promises"
import { isAbsolute, join, relative } from "node:path"
import { buffer } from "node:stream/consumers"
import * as Predicate from "effect/Predicate"
import { NotAllowed, TooLarge, ToolNotSet, UnreadableFile } from "../errors.ts"

/** `..` is among the hidden names. */
const leavesOrHides = (path: string): boolean =>
  isAbsolute(path) || path.split(/[\\/]/).some((name) => name.startsWith(".") && name !== ".")

/** The bytes of a plain file under `root`. Messages give the path as it was asked for, and never the root's. */
export const readUnder = async (root: string, path: string, maxBytes: number, signal: AbortSignal): Promise<Buffer> => {
  const name = JSON.stringify(path)
  const refused = new NotAllowed({
    message: `${name} is outside the folder, or hidden. Give a path relative to the folder.`
  })
  if (leavesOrHides(path) || path.includes("\0")) throw refused
  const unreadable = (error: unknown): never => {
    const code = Predicate.hasProperty(error, "code") ? String(error.code) : "unknown"
    throw new UnreadableFile({
      message: code === "ENOENT" ? `There is no file ${name}.` : `${name} cannot be read (${code}).`
    })
  }
  const folder = await realpath(root).catch(() => {
    throw new ToolNotSet({ message: `The setting "root" names no folder.` })
  })
  const target = await realpath(join(folder, path)).catch(unreadable)
  if (leavesOrHides(relative(folder, target))) throw refused
  // Without O_NONBLOCK, opening a named pipe waits for ever.
  const file = await open(target, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK).catch(unreadable)
  try {
    if (!(await file.stat()).isFile()) throw new UnreadableFile({ message: `${name} is not a file.` })
    const bytes = await buffer(file.createReadStream({ end: maxBytes, autoClose: false, signal }))
    if (bytes.length > maxBytes) throw new TooLarge({ message: `${name} is over ${maxBytes} bytes.` })
    return bytes
  } finally {
    await file.close()
  }
}
