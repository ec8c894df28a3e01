import { once } from "node:events"
import { type AddressInfo, connect, createServer, type Socket } from "node:net"

/**
 * - `lose`: the connection ends, and the server never gets the message.
 * - `unanswered`: the server gets it, and the client never hears the answer.
 * - `late`: the client's connection ends, and the server gets the message a while after.
 * - `swallowed`: from this message on, as after `swallow`.
 */
export type Mishap = "lose" | "unanswered" | "late" | "swallowed"

/** Stands on loopback between a store and its server, and spoils their connections on request. */
export async function startProxy(serverUrl: string) {
  const url = new URL(serverUrl)
  const target = { host: url.hostname, port: Number(url.port), noDelay: true }
  const sockets = new Set<Socket>()
  const silenced = new Set<Socket>()
  let swallowing = false
  let plan: { mishap: Mishap; text: string; done: () => void } | undefined
  let sent = 0
  const cut = () => sockets.forEach((socket) => socket.destroy())
  const swallow = () => {
    swallowing = true
    for (const socket of sockets) silenced.add(socket)
  }

  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect(target)
    for (const [from, to] of [
      [client, upstream],
      [upstream, client]
    ]) {
      sockets.add(from)
      if (swallowing) silenced.add(from)
      from.on("error", () => {})
      from.on("close", () => silenced.has(from) || to.destroy())
    }
    upstream.on("data", (bytes) => silenced.has(upstream) || client.write(bytes))
    client.on("data", (bytes) => {
      if (silenced.has(client)) return
      sent++
      if (plan === undefined || !bytes.includes(plan.text)) return void upstream.write(bytes)
      const { mishap, done } = plan
      plan = undefined
      done()
      if (mishap === "swallowed") return swallow()
      if (mishap !== "lose") {
        silenced.add(client).add(upstream)
        setTimeout(() => upstream.end(bytes), mishap === "late" ? 300 : 0)
      }
      if (mishap === "unanswered") upstream.once("data", () => client.destroy())
      else client.destroy()
    })
  }).listen(0, target.host)
  await once(server, "listening")
  url.port = String((server.address() as AddressInfo).port)

  return {
    url: url.href,
    /** How many writes of clients it has passed on. */
    sent: () => sent,
    /** Spoils the next message with this text. A statement's text is sent only the first time on a connection. */
    spoil: (text: string, mishap: Mishap) => new Promise<void>((done) => (plan = { mishap, text, done })),
    /** Nothing passes any more, and neither side is told. New connections fare the same until `mend`. */
    swallow,
    cut,
    mend: () => void (swallowing = false),
    [Symbol.asyncDispose]: async () => {
      cut()
      await once(server.close(), "close")
    }
  }
}
