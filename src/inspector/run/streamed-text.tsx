import type { ReactNode } from "react"
import { StepLink } from "./step-link.tsx"
import type { Streamed } from "./use-live.ts"

export const StreamedText = ({ streamed }: { streamed: Streamed }): ReactNode =>
  streamed.size > 0 && (
    <section className="card" aria-label="Streamed text">
      <h2>Streamed text</h2>
      {Array.from(streamed, ([path, { text }]) => (
        <div key={path}>
          <h3>
            <StepLink path={path} />
          </h3>
          <div className="stream">
            <bdi className="text">{text}</bdi>
          </div>
        </div>
      ))}
    </section>
  )
