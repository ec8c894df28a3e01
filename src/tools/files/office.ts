import { TooLarge } from "../errors.ts"

const expansion = 10

/**
 * An Office file's XML, packed again without compression. A few kilobytes can unpack to gigabytes, and the readers
 * set no limit; this unpacks no more than the sizes that the file declares, and checks those first.
 */
export const repacked = async (
  bytes: Buffer,
  maxBytes: number,
  edit: (name: string, part: Uint8Array) => Uint8Array
): Promise<Buffer> => {
  if (bytes.toString("latin1", 0, 2) !== "PK") {
    throw new Error("It has a password, an older format, or another kind of content. Save it as .xlsx or .docx.")
  }
  const { unzipSync, zipSync } = await import("fflate")
  let total = 0
  const parts = unzipSync(bytes, {
    filter: ({ name, size, originalSize }) => {
      if (!/\.(xml|rels)$/i.test(name)) return false
      total += Math.max(size, originalSize)
      if (total > expansion * maxBytes)
        throw new TooLarge({ message: `The file unpacks to over ${expansion * maxBytes} bytes.` })
      return true
    }
  })
  const edited = Object.entries(parts).map(([name, part]) => [name, edit(name, part)] as const)
  return Buffer.from(zipSync(Object.fromEntries(edited), { level: 0 }))
}
