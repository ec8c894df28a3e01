import { type Query, queryOf } from "./route.ts"
import { currentToken, setToken } from "./token.ts"

/** The server's refusal, in its own words. */
export class Refusal extends Error {
  readonly status: number

  constructor(status: number, message: string) {
    super(message)
    this.status = status
  }
}

export const runPath = (id: string, part?: string): string =>
  `runs/${encodeURIComponent(id)}${part === undefined ? "" : `/${part}`}`

export const request = async (path: string, query: Query, init: RequestInit = {}): Promise<Response> => {
  const token = currentToken()
  const headers = { authorization: `Bearer ${token}`, ...(init.body && { "content-type": "application/json" }) }
  const response = await fetch(`api/${path}?${queryOf(query)}`, { ...init, headers }).catch((cause: unknown) => {
    throw new Error("The server cannot be reached.", { cause })
  })
  if (response.ok) return response
  if (response.status === 401 && token === currentToken()) setToken(null)
  const body: { error?: { message: string } } = await response.json().catch(() => ({}))
  throw new Refusal(response.status, body.error?.message ?? `The server answered with status ${response.status}.`)
}

export const get = async <Body>(path: string, query: Query = {}): Promise<Body> => (await request(path, query)).json()

/** As `get`, with null for what does not exist. */
export const find = <Body>(path: string, query: Query = {}): Promise<Body | null> =>
  get<Body>(path, query).catch((error: unknown) => {
    if (error instanceof Refusal && error.status === 404) return null
    throw error
  })

/** Gives the id of the run that the request started or changed. */
export const post = async (path: string, body: object = {}): Promise<string> => {
  const response = await request(path, {}, { method: "POST", body: JSON.stringify(body) })
  const { id }: { id: string } = await response.json()
  return id
}
