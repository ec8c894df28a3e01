import type { ReactNode } from "react"
import { hasEnded } from "../../engine/status.ts"
import { post, runPath } from "../client/api.ts"
import { link } from "../client/route.ts"
import { SchemaForm } from "../forms/schema-form.tsx"
import { Action } from "../parts/action.tsx"
import { Failure } from "../parts/complaint.tsx"
import { Facts } from "../parts/facts.tsx"
import { Status } from "../parts/status.tsx"
import { costOf, moment, runDuration, tokensOf } from "../parts/words.ts"
import { useScene } from "./scene.ts"

const budgetForm = {
  type: "object",
  properties: {
    tokens: { type: "integer", title: "New budget in tokens", minimum: 0 },
    cost: { type: "number", title: "New budget in cost", minimum: 0 }
  }
}

export const RunHeader = ({ jaegerUrl, children }: { jaegerUrl: string | null; children: ReactNode }): ReactNode => {
  const { run, mayStart, reload } = useScene()
  const { id, status, usage, traceId, forkedFrom, error } = run
  const send = async (action: string, body?: object): Promise<void> => {
    await post(runPath(id, action), body)
    reload()
  }
  const resumable = mayStart && (status === "failed" || (!hasEnded(run) && error !== null))
  const overBudget = error?._tag === "BudgetExceeded"
  return (
    <header className="run-header">
      <div className="heading">
        <h1>
          {run.flow} <span className="id quiet">{id}</span>
          <span role="status">
            <Status status={status} />
          </span>
        </h1>
        {jaegerUrl !== null && traceId !== undefined && (
          <a
            className="button"
            href={`${jaegerUrl.replace(/\/+$/, "")}/trace/${traceId}`}
            target="_blank"
            rel="noreferrer"
          >
            Trace in Jaeger
          </a>
        )}
        {resumable && !overBudget && (
          <Action key={run.updatedAt} send={() => send("resume")}>
            Resume
          </Action>
        )}
        {mayStart && !hasEnded(run) && (
          <Action question="Stop this run, and undo what it began?" send={() => send("cancel")}>
            Cancel run
          </Action>
        )}
      </div>
      <Facts
        facts={{
          Version: run.version,
          Started: moment(run.createdAt),
          "Started by": run.startedBy,
          Duration: runDuration(run),
          Tokens: usage.calls > 0 && tokensOf(usage),
          Cost: usage.calls > 0 && costOf(usage),
          Wakes: run.wakeAt !== null && moment(run.wakeAt),
          "Forked from": forkedFrom !== undefined && <a href={link({ run: forkedFrom })}>{forkedFrom}</a>
        }}
      />
      <Failure error={error} />
      {resumable && overBudget && (
        <SchemaForm
          key={run.updatedAt}
          schema={budgetForm}
          action="Resume"
          send={(budget) => send("resume", { budget })}
        />
      )}
      {children}
    </header>
  )
}
