import { type AccessOptions, authenticator } from "./access.ts"
import { type RouteOptions, routes } from "./api/routes.ts"
import { readBody } from "./body.ts"
import { inspectorFile } from "./inspector-files.ts"
import { originGuard } from "./origin.ts"
import { refusal, replyTo } from "./refusal.ts"

export interface HandlerOptions extends RouteOptions, AccessOptions {
  /** The names under which the server is reached, beside those of loopback: `flows.example.com`, or `name:port`. */
  readonly hosts?: ReadonlyArray<string> | undefined
  /** The path that the handler is mounted at, such as `/flows`. */
  readonly basePath?: string | undefined
  /** 1 MiB by default. */
  readonly maxBodyBytes?: number | undefined
  /** With `false`, only the API is served. */
  readonly inspector?: boolean | undefined
}

export interface Handler {
  readonly handler: (request: Request) => Promise<Response>
  /** Ends the open event streams. The engine stays open. */
  readonly dispose: () => Promise<void>
}

const refused = (error: unknown): Response => {
  const { status, body } = replyTo(error)
  const response = Response.json(body, { status })
  if (status === 401) response.headers.set("www-authenticate", "Bearer")
  // The rest of the body is not going to be read.
  if (status === 413) response.headers.set("connection", "close")
  return response
}

/**
 * The HTTP API and the inspector as a web-standard request handler, to mount in an application or give to `listen`.
 *
 * @example
 * const { handler } = createHandler({ engine, token: process.env.KEYFLOW_TOKEN })
 */
export const createHandler = (options: HandlerOptions): Handler => {
  const { hosts = [], maxBodyBytes = 2 ** 20, inspector = true } = options
  if (!(maxBodyBytes >= 1)) throw new TypeError('"maxBodyBytes" must be at least 1.')
  const basePath = new URL(`http://localhost/${options.basePath ?? ""}/`).pathname.replace(/\/+/g, "/").slice(0, -1)
  const authenticate = authenticator(options)
  const checkOrigin = originGuard(hosts)
  const { serve, dispose } = routes(options, basePath)

  const callApi = async (request: Request, target: string): Promise<Response> => {
    const caller = authenticate(request.headers.get("authorization"))
    if (caller === undefined) throw refusal("Unauthorized", 'Send a valid token, as "Authorization: Bearer <token>".')
    const { method, signal } = request
    const body = method === "POST" ? (await readBody(request, maxBodyBytes)) || "{}" : null
    // Every body is JSON, whatever type it claims: `curl -d` says that it is a form.
    const lastEventId = request.headers.get("last-event-id")
    const headers = { "content-type": "application/json", ...(lastEventId && { "last-event-id": lastEventId }) }
    const response = await serve(new Request(`http://localhost${target}`, { method, headers, body, signal }), caller)
    // The router's own refusals are not in the API's form.
    if (response.status < 400 || response.status >= 499 || response.headers.get("content-type") === "application/json")
      return response
    throw refusal("NotFound", `The API has no such ${method} endpoint. See ${basePath}/api/openapi.json.`)
  }

  const route = async (request: Request): Promise<Response> => {
    const url = new URL(request.url)
    checkOrigin(request, url)
    const path = `${url.pathname}/`.startsWith(`${basePath}/`) ? url.pathname.slice(basePath.length) : undefined
    if (path === "/api" || path?.startsWith("/api/")) return callApi(request, path + url.search)
    if (path === undefined || !inspector) throw refusal("NotFound", "There is nothing at this path.")
    // The inspector's URLs are relative, so its own must end in a slash.
    if (path === "") return new Response(null, { status: 308, headers: { location: `${basePath}/` } })
    return inspectorFile(path, request.method)
  }

  return {
    handler: async (request) => {
      const response = await route(request).catch(refused)
      response.headers.set("cache-control", "no-store")
      response.headers.set("x-content-type-options", "nosniff")
      return response
    },
    dispose
  }
}
