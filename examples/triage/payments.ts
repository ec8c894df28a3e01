import { randomUUID } from "node:crypto"
import { link, mkdir, readFile, rm, writeFile } from "node:fs/promises"
import { join } from "node:path"

interface Refund {
  readonly orderId: string
  readonly cents: number
  readonly reason: string
  readonly key: string
}

const folder = ".keyflow/refunds"

/**
 * Stands where a payment API would, with a file for each refunded order. After a crash the tool runs again with the
 * same key and finds its own refund. A second call by the model has another key, and is refused.
 */
export const payOnce = async (refund: Refund): Promise<void> => {
  const file = join(folder, `${encodeURIComponent(refund.orderId)}.json`)
  const draft = join(folder, `.${randomUUID()}`)
  const text = `${JSON.stringify(refund, null, 2)}\n`
  await mkdir(folder, { recursive: true })
  try {
    await writeFile(draft, text, { flush: true })
    // A link appears whole or not at all, and never replaces a file.
    await link(draft, file)
  } catch (cause) {
    if (!(cause instanceof Error && "code" in cause && cause.code === "EEXIST")) throw cause
    if ((await readFile(file, "utf8")) !== text) throw new Error("This order has been refunded already.", { cause })
  } finally {
    await rm(draft, { force: true })
  }
}
