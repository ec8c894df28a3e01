import { readdir, readFile } from "node:fs/promises"
import { join, normalize } from "node:path"

const textFile = /\.(md|markdown|txt)$/i

const filesUnder = async (path: string): Promise<Array<string>> => {
  // Whatever cannot be listed goes on as a file, so that reading it tells what is wrong.
  const entries = await readdir(path, { withFileTypes: true }).catch(() => undefined)
  if (entries === undefined) return [path]
  const files: Array<Array<string>> = []
  for (const entry of entries) {
    if (entry.name.startsWith(".") || entry.name === "node_modules") continue
    if (entry.isDirectory()) files.push(await filesUnder(join(path, entry.name)))
    else if (textFile.test(entry.name)) files.push([join(path, entry.name)])
  }
  return files.flat().toSorted()
}

/** Each file once, with folders replaced by the Markdown and text files in them. */
export const findFiles = async (paths: ReadonlyArray<string>): Promise<Array<string>> => {
  const found = await Promise.all(
    paths.map(async (path) => {
      const files = await filesUnder(normalize(path))
      return files.length > 0 ? files : [path]
    })
  )
  return [...new Set(found.flat())]
}

const reasons = new Map([
  ["ENOENT", "there is no such file"],
  ["EACCES", "permission to read it was denied"],
  ["EISDIR", "it is a folder with no Markdown or text file"],
  ["ERR_ENCODING_INVALID_ENCODED_DATA", "it is not UTF-8 text"]
])

export const readText = async (file: string, signal: AbortSignal): Promise<string> => {
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(await readFile(file, { signal }))
    if (text.includes("\0")) throw new Error("it holds NUL bytes, so it is binary or not UTF-8 text")
    return text
  } catch (error) {
    const reason = error instanceof Error && "code" in error ? reasons.get(String(error.code)) : undefined
    throw reason === undefined ? error : new Error(reason, { cause: error })
  }
}
