import { useMemo, useSyncExternalStore } from "react"

/** All that a link can say. It lives in the fragment, which never reaches the server. */
export type Route = {
  readonly [Name in "view" | "flow" | "status" | "before" | "run" | "step" | "key" | "at" | "by"]?: string | undefined
}

export type Query = Readonly<Record<string, string | number | undefined>>

export const queryOf = (query: Query): string =>
  new URLSearchParams(
    Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]))
  ).toString()

export const link = (route: Route): string => `#${queryOf(route)}`

export const go = (route: Route): void => location.assign(link(route))

const subscribe = (changed: () => void): (() => void) => {
  addEventListener("hashchange", changed)
  return () => removeEventListener("hashchange", changed)
}

export const useRoute = (): Route => {
  const hash = useSyncExternalStore(subscribe, () => location.hash)
  return useMemo(() => Object.fromEntries(new URLSearchParams(hash.slice(1))), [hash])
}
