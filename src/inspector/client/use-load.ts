import { useCallback, useEffect, useEffectEvent, useRef, useState } from "react"

export interface Loaded<Value> {
  readonly value?: Value | undefined
  readonly error?: unknown
  readonly reload: () => void
}

/**
 * Loads a value for each `subject`, and again when `revision` changes or `reload` is called. One request is in flight
 * at a time, and a rest as long as it took follows it, so a busy run cannot make its page a burden to the server.
 */
export const useLoad = <Value>(subject: string, load: () => Promise<Value>, revision?: unknown): Loaded<Value> => {
  const [state, setState] = useState<{ subject: string; value?: Value | undefined; error?: unknown }>()
  const loadLatest = useEffectEvent(load)
  const ask = useRef(() => {})

  useEffect(() => {
    const status = { open: true, busy: false, stale: false }
    const work = async (): Promise<void> => {
      status.busy = true
      while (status.open && status.stale) {
        status.stale = false
        const began = performance.now()
        const result = await loadLatest().then(
          (value) => ({ value }),
          (error: unknown) => ({ error })
        )
        if (!status.open) return
        setState((last) => ({ subject, value: last?.subject === subject ? last.value : undefined, ...result }))
        await new Promise((rested) => setTimeout(rested, Math.max(150, performance.now() - began)))
      }
      status.busy = false
    }
    ask.current = () => {
      status.stale = true
      if (!status.busy) void work()
    }
    return () => {
      status.open = false
    }
  }, [subject])
  useEffect(() => ask.current(), [subject, revision])

  const reload = useCallback(() => ask.current(), [])
  return { ...(state?.subject === subject && state), reload }
}

/** Reloads every few seconds, unless the tab is hidden or a form in a card is being filled in. */
export const usePolling = (reload: () => void, wanted = true): void =>
  useEffect(() => {
    const timer = setInterval(() => {
      if (wanted && !document.hidden && !document.activeElement?.closest(".card form")) reload()
    }, 2000)
    return () => clearInterval(timer)
  }, [reload, wanted])
