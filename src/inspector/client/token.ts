import { useSyncExternalStore } from "react"

interface Session {
  readonly token: string | null
  /** The server refused the last token. */
  readonly refused: boolean
}

const storageKey = `keyflow.token:${location.pathname}`
const changes = new EventTarget()
let session: Session = { token: sessionStorage.getItem(storageKey), refused: false }

export const currentToken = (): string | null => session.token

/** Keeps a token for as long as the tab lives. Null forgets one that was refused. */
export const setToken = (token: string | null): void => {
  if (token === null) sessionStorage.removeItem(storageKey)
  else sessionStorage.setItem(storageKey, token)
  session = { token, refused: token === null }
  changes.dispatchEvent(new Event("change"))
}

/** Moves the token out of the address, so that a copied link does not carry it. */
export const takeTokenFromLink = (): void => {
  const parts = new URLSearchParams(location.hash.slice(1).replace(/(?<=^|&)token=[^&]*/, keepPluses))
  const token = parts.get("token")
  if (token === null) return
  parts.delete("token")
  history.replaceState(null, "", `#${parts.toString()}`)
  setToken(token)
}

const keepPluses = (text: string): string => text.replaceAll("+", "%2B")

const subscribe = (changed: () => void): (() => void) => {
  changes.addEventListener("change", changed)
  return () => changes.removeEventListener("change", changed)
}

export const useToken = (): Session => useSyncExternalStore(subscribe, () => session)
