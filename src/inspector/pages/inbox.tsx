import { type ReactNode, useRef, useState } from "react"
import type { RunWait } from "../../engine/run-view.ts"
import { get } from "../client/api.ts"
import { link, type Route } from "../client/route.ts"
import { useLoad, usePolling } from "../client/use-load.ts"
import { WaitCard, waitTitle } from "../forms/wait-card.tsx"
import { Complaint } from "../parts/complaint.tsx"
import { FlowFilter } from "../parts/filter.tsx"
import { Pager } from "../parts/pager.tsx"

interface Page {
  readonly waits: ReadonlyArray<RunWait & { readonly mayAnswer: boolean }>
  readonly next: number | null
}

export const Inbox = ({ route }: { route: Route }): ReactNode => {
  const { flow, before } = route
  const { value, error, reload } = useLoad(link(route), () => get<Page>("waits", { flow, before, limit: 20 }))
  usePolling(reload)
  const [answered, setAnswered] = useState<RunWait>()
  const heading = useRef<HTMLHeadingElement>(null)
  const onAnswered = (wait: RunWait): void => {
    setAnswered(wait)
    // The card is about to go, and would take the keyboard's place with it.
    heading.current?.focus()
    reload()
  }
  return (
    <main className="page narrow">
      <div className="heading">
        <h1 ref={heading} tabIndex={-1}>
          Inbox
        </h1>
        <FlowFilter route={route} />
      </div>
      <Complaint error={error} />
      <div role="status">
        {answered && (
          <p className="notice">
            Your answer was sent: {waitTitle(answered)} <a href={link({ run: answered.runId })}>See the run</a>
          </p>
        )}
      </div>
      {value?.waits.map((wait) => (
        <WaitCard
          key={JSON.stringify([wait.runId, wait.path, wait.since])}
          runId={wait.runId}
          wait={wait}
          mayAnswer={wait.mayAnswer}
          onAnswered={() => onAnswered(wait)}
        >
          <a href={link({ run: wait.runId })}>{wait.flow}</a>
        </WaitCard>
      ))}
      {value?.waits.length === 0 && <p className="card empty">Nothing is waiting for an answer.</p>}
      <Pager route={route} next={value?.next} />
    </main>
  )
}
