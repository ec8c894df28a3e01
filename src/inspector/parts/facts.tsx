import type { ReactNode } from "react"

/** Named figures in a row. One that is undefined or false is left out. */
export const Facts = ({ facts }: { facts: Readonly<Record<string, ReactNode>> }): ReactNode => (
  <dl className="facts">
    {Object.entries(facts).map(
      ([name, fact]) =>
        fact !== undefined &&
        fact !== false && (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{fact}</dd>
          </div>
        )
    )}
  </dl>
)
