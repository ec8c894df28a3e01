import * as Formatter from "effect/Formatter"
import type { OpenEngine } from "../engine/open-engine.ts"

const heartbeatMillis = 15_000
const encoder = new TextEncoder()

/** An event's id is `seq.n`, for the nth event of that journal entry. A bare `seq` stands for all of its events. */
export const eventIdPattern: RegExp = /^\d{1,15}(\.\d{1,15})?$/

/**
 * A run's events after the one with the id `after`, as SSE. They are read only as fast as they are taken.
 * While the stream lasts, `open` holds a function that ends it.
 */
export const eventStream = (
  engine: OpenEngine<never>,
  runId: string,
  after: string,
  open: Set<() => void>
): ReadableStream<Uint8Array> => {
  const [lastSeq = 0, lastCount = Infinity] = after.split(".").map(Number)
  const events = engine.events(runId, { after: lastSeq - 1, follow: true })[Symbol.asyncIterator]()
  let [seq, count] = [0, 0]
  let heartbeat: NodeJS.Timeout | undefined
  let cancelled = false

  const stop = (): void => {
    clearInterval(heartbeat)
    open.delete(stop)
    void events.return?.()
  }

  const nextMessage = async (): Promise<string | undefined> => {
    for (;;) {
      const { done, value } = await events.next()
      if (done === true) return undefined
      // A chunk may be any value, such as a bigint or one that holds itself.
      if (value.seq === undefined) return `data: ${Formatter.formatJson(value)}\n\n`
      count = value.seq === seq ? count + 1 : 1
      seq = value.seq
      if (seq > lastSeq || count > lastCount) return `id: ${seq}.${count}\ndata: ${JSON.stringify(value)}\n\n`
    }
  }

  return new ReadableStream({
    start: (controller) => {
      const beat = (): void => {
        if ((controller.desiredSize ?? 0) > 0) controller.enqueue(encoder.encode(":\n\n"))
      }
      // The first one sends the headers on their way.
      beat()
      heartbeat = setInterval(beat, heartbeatMillis).unref()
      open.add(stop)
    },
    pull: async (controller) => {
      // If the store fails or the engine closes, the stream ends, and the reader resumes or is told why it cannot.
      const message = await nextMessage().catch(() => undefined)
      if (cancelled) return
      if (message !== undefined) return controller.enqueue(encoder.encode(message))
      stop()
      controller.close()
    },
    cancel: () => {
      cancelled = true
      stop()
    }
  })
}
