import { HttpFailed, NotAllowed, ToolNotSet } from "../errors.ts"
import { send } from "./exchange.ts"

export interface Outgoing {
  readonly url: string
  readonly method: string
  readonly content: { readonly type: string; readonly body: string } | undefined
  /** Sent to the first origin alone, and not after a redirect has left it. */
  readonly credentials: ReadonlyArray<readonly [string, string]>
  readonly idempotencyKey: string
  readonly signal: AbortSignal
}

export const originOf = (host: string): string => {
  const url = URL.parse(host.includes("://") ? host : `https://${host}`)
  if (url !== null && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/` && !host.includes("*"))
    return url.origin
  throw new ToolNotSet({
    message: `Write each of "hosts" like api.example.com or http://localhost:8080, with no path, password or wildcard.`
  })
}

const allowed = (url: URL | null, origins: ReadonlyArray<string>, who: string): URL => {
  const web = url !== null && /^https?:$/.test(url.protocol)
  if (web && origins.includes(url.origin) && url.username + url.password === "") return url
  const where = !web ? "no http(s) address" : origins.includes(url.origin) ? "an address with a password" : url.origin
  throw new NotAllowed({ message: `${who} leads to ${where}. Allowed: ${origins.join(", ")}.` })
}

const mostRedirects = 5

/** Sends a request, and follows its redirects as a browser would, but only among the `origins`. */
export const follow = async (
  request: Outgoing,
  origins: ReadonlyArray<string>
): Promise<{ readonly url: URL; readonly response: Response }> => {
  let url = allowed(URL.parse(request.url, origins[0]), origins, "The URL")
  let { method, content, credentials } = request
  for (let redirects = 0; redirects <= mostRedirects; redirects++) {
    if (url.origin !== origins[0]) credentials = []
    const headers = new Headers({
      "idempotency-key": request.idempotencyKey,
      ...(content && { "content-type": content.type })
    })
    for (const [name, value] of credentials) headers.set(name, value)
    const response = await send(url, { method, headers, body: content?.body ?? null, signal: request.signal })
    const { status } = response
    const location = response.headers.get("location")
    if (location === null || ![301, 302, 303, 307, 308].includes(status)) return { url, response }
    await response.body?.cancel()
    url = allowed(URL.parse(location, url.href), origins, "A redirect")
    if (status === 303 && method !== "HEAD") [method, content] = ["GET", undefined]
    // A browser would turn this into a GET, and report success for a body that nobody took.
    else if (status < 303 && method === "POST") {
      throw new HttpFailed({
        message: `A POST was redirected with HTTP ${status}, which drops its body.`,
        status,
        permanent: true
      })
    }
  }
  throw new HttpFailed({ message: `${url.origin} redirected more than ${mostRedirects} times.`, permanent: true })
}
