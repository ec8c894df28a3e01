import { refusal } from "./refusal.ts"

const loopback: ReadonlySet<string> = new Set(["localhost", "127.0.0.1", "[::1]"])

const parseHost = (host: string): URL | null => (/[/\\@?#*\s]/.test(host) ? null : URL.parse(`http://${host}`))

/**
 * Gives a check that throws for a request under a foreign name, which is how DNS rebinding reaches a local server,
 * or from a foreign page.
 */
export const originGuard = (hosts: ReadonlyArray<string>): ((request: Request, url: URL) => void) => {
  const named = new Set(
    hosts.map((host) => {
      const parsed = parseHost(host)
      if (parsed !== null) return parsed.host
      throw new TypeError(
        `${JSON.stringify(host)} is no host. Give a name such as "flows.example.com", or a name:port.`
      )
    })
  )
  return ({ headers }, url) => {
    const host = parseHost(headers.get("host") ?? url.host)
    if (host === null || !(loopback.has(host.hostname) || named.has(host.hostname) || named.has(host.host)))
      throw refusal("Forbidden", 'The Host header names another server. Behind a proxy, add its name to "hosts".')
    const origin = headers.get("origin")
    const page = origin === null ? host.host : URL.parse(origin)?.host
    if (page === undefined || (page !== host.host && !named.has(page)))
      throw refusal("Forbidden", 'The Origin header names another site. Behind a proxy, add its name to "hosts".')
  }
}
