import { setTimeout as pause } from "node:timers/promises"

/** Polls for what another process does, and gives the first truthy result. */
export const until = async (what: string, look: () => unknown, limit = 20_000): Promise<any> => {
  const end = Date.now() + limit
  for (;;) {
    const seen = await look()
    if (seen) return seen
    if (Date.now() > end) throw new Error(`Waited ${limit} ms in vain until ${what}.`)
    await pause(3)
  }
}

/** Turns a hang into an error that says what hung. */
export const within = <A>(limit: number, what: string, work: Promise<A>): Promise<A> => {
  const { promise, reject } = Promise.withResolvers<never>()
  const timer = setTimeout(() => reject(new Error(`${what} is stuck.`)), limit)
  return Promise.race([work, promise]).finally(() => clearTimeout(timer))
}
