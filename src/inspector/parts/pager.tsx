import type { ReactNode } from "react"
import { link, type Route } from "../client/route.ts"

export const Pager = ({ route, next }: { route: Route; next: string | number | null | undefined }): ReactNode => (
  <nav className="pager" aria-label="More">
    {route.before !== undefined && (
      <a className="button" href={link({ ...route, before: undefined })}>
        Newest
      </a>
    )}
    {next !== null && next !== undefined && (
      <a className="button" href={link({ ...route, before: String(next) })}>
        Older
      </a>
    )}
  </nav>
)
