import { refusal } from "./refusal.ts"

/** A request's body as text. It stops reading at the limit, whatever length the request states. */
export const readBody = async ({ body, headers }: Request, maxBytes: number): Promise<string> => {
  const tooLarge = (): Error => refusal("BodyTooLarge", `The body is larger than the limit of ${maxBytes} bytes.`)
  if (Number(headers.get("content-length")) > maxBytes) throw tooLarge()
  const chunks: Array<Uint8Array> = []
  let bytes = 0
  try {
    // Cancelling would cut the connection before the refusal is sent.
    for await (const chunk of body?.values({ preventCancel: true }) ?? []) {
      if ((bytes += chunk.length) > maxBytes) break
      chunks.push(chunk)
    }
    if (bytes <= maxBytes) return new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks))
  } catch {
    throw refusal("InvalidInput", "The body broke off, or is not UTF-8 text.")
  }
  throw tooLarge()
}
