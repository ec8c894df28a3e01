// What a run that wakes must attend to, found without going through all that is waiting in it.
import * as Effect from "effect/Effect"
import { lastPart } from "../../journal/path.ts"
import { type Place, wakeTime } from "../../journal/place.ts"
import type { Frame } from "../frame.ts"
import type { Host } from "../host.ts"
import { waitFor } from "../lane.ts"
import type { Spread, Supply } from "./fan-out.ts"

/** For each message that is free, the oldest open wait of its signal. */
function* nextForMessages({ mail, reader }: Host): Generator<string> {
  const free = mail.countMessages()
  for (const place of reader.journal.waits) {
    if (free.size === 0) return
    const { kind, path, waiting } = place
    // One that a failure has cut short takes nothing until it is tried again.
    const count = kind === "signal" && place.isOpen ? free.get(lastPart(path)) : undefined
    if (count === undefined || mail.settlements.has(waiting!.wait) || mail.settling.has(waiting!.wait)) continue
    if (count > 1) free.set(lastPart(path), count - 1)
    else free.delete(lastPart(path))
    yield path
  }
}

/** Once so many items have woken, finding the next wait for each message costs more than waking all that listen. */
const flood = 100

/** Whether the map at a place paused with each of its items ended or waiting. A failure since then has cut them short. */
export const isAsleep = (map: Place | undefined, { run, since }: Frame): map is Place =>
  map !== undefined && map.isOpen && run.host !== undefined && run.host.pausedAt > since

/**
 * The lanes of a map that paused with all of its items begun. An item that is only waiting gets no lane until something
 * comes for it, so one answer costs about the same among ten thousand open items as among ten. One lane stands for them.
 */
export const waking = (map: Place, host: Host, work: Spread["work"]): Pick<Spread, "count" | "work"> => {
  const { mail, reader } = host
  const woken = new Set<Place>()
  const indexes: Array<number> = []
  const supply: Supply = { count: 1, open: false, onChange: undefined }
  let allListen = false
  let asleep = map.open?.size ?? 0

  const itemAround = (wait: string): Place | undefined => {
    let place = reader.journal.askingAt(wait)
    while (place !== undefined && place.parent !== map) place = place.parent
    return place?.isOpen && !woken.has(place) ? place : undefined
  }
  function* withMail(): Generator<string> {
    yield* mail.settlements.keys()
    if (!allListen) yield* nextForMessages(host)
  }
  const answered = (): IteratorObject<Place> =>
    withMail()
      .map(itemAround)
      .filter((item) => item !== undefined)
  const wake = (item: Place): void => {
    woken.add(item)
    asleep--
    indexes.push(item.index!)
  }
  const watch = (own: Frame): Effect.Effect<void> =>
    Effect.suspend(() => {
      for (const item of answered()) wake(item)
      if (!allListen && indexes.length > flood && mail.countMessages().size > 0) {
        allListen = true
        for (const { kind, path } of reader.journal.waits) {
          const item = kind === "signal" ? itemAround(path) : undefined
          if (item !== undefined) wake(item)
        }
      }
      const { now } = own.run
      let next = Infinity
      for (const item of map.open ?? []) {
        const time = wakeTime(item)
        if (time >= next && time > now) continue
        if (woken.has(item)) continue
        if (time <= now) wake(item)
        else next = time
      }
      supply.count = 1 + indexes.length
      supply.onChange?.()
      if (asleep === 0) return Effect.void
      return Effect.andThen(
        waitFor(
          own,
          next,
          mail.until(() => answered().some(() => true))
        ),
        watch(own)
      )
    })
  return { count: supply, work: (lane, own) => (lane === 0 ? watch(own) : work(indexes[lane - 1]!, own)) }
}
