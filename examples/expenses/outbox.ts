import { randomUUID } from "node:crypto"
import { link, mkdir, rm, writeFile } from "node:fs/promises"
import { join } from "node:path"

/**
 * Puts a report in a folder, once for each key. After a crash the node runs again with the same key, and finds its
 * report there. A mail or payment API takes the key in a header, to the same end.
 */
export const deliverOnce = async (outbox: string, key: string, report: string): Promise<string> => {
  const file = join(outbox, `${encodeURIComponent(key)}.json`)
  const draft = join(outbox, `.${randomUUID()}`)
  await mkdir(outbox, { recursive: true })
  try {
    await writeFile(draft, report, { flush: true })
    // A link appears whole or not at all, and never replaces a file.
    await link(draft, file)
  } catch (error) {
    if (!(error instanceof Error && "code" in error && error.code === "EEXIST")) throw error
  } finally {
    await rm(draft, { force: true })
  }
  return file
}
