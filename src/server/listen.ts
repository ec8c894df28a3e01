import { once } from "node:events"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import * as NodeHttpServer from "@effect/platform-node/NodeHttpServer"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as HttpEffect from "effect/http/HttpEffect"
import * as Scope from "effect/Scope"
import type { Handler } from "./handler.ts"

export interface ListenOptions {
  /** With 0 the system picks one. */
  readonly port: number
  /** 127.0.0.1 by default. */
  readonly host?: string | undefined
}

export interface Listening {
  /** With no slash at its end. */
  readonly url: string
  /** Stops listening. Requests under way get a second to finish. */
  readonly close: () => Promise<void>
}

const graceMillis = 1000

/** Serves a handler on a port of its own. */
export const listen = async (
  handler: Handler["handler"],
  { port, host = "127.0.0.1" }: ListenOptions
): Promise<Listening> => {
  // Node would take an empty host for every interface.
  if (host === "") throw new TypeError('"host" must not be empty.')
  const scope = Scope.makeUnsafe()
  const server = createServer(
    await Effect.runPromise(NodeHttpServer.makeHandler(HttpEffect.fromWebHandler(handler), { scope }))
  )
  await once(server.listen(port, host), "listening")
  // A server on a port, unlike one on a pipe, has an address of this form.
  const { address, family, port: bound } = server.address() as AddressInfo
  const name = address === "0.0.0.0" || address === "::" ? "127.0.0.1" : family === "IPv6" ? `[${address}]` : address
  return {
    url: `http://${name}:${bound}`,
    close: async () => {
      const late = setTimeout(() => server.closeAllConnections(), graceMillis)
      await new Promise((resolve) => server.close(resolve))
      clearTimeout(late)
      await Effect.runPromise(Scope.close(scope, Exit.void))
    }
  }
}
