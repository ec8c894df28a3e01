import { randomInt } from "node:crypto"
import { once } from "node:events"
import { createServer } from "node:net"

/** A free port on loopback. It is below those that the system hands out, so it stays free while its server restarts. */
export const freePort = async (): Promise<number> => {
  const port = randomInt(12_000, 32_000)
  const server = createServer().listen(port, "127.0.0.1")
  return await once(server, "listening").then(() => once(server.close(), "close").then(() => port), freePort)
}
