import type { ReactNode } from "react"
import type { RunSummary } from "../../engine/run-view.ts"
import { runStatuses } from "../../engine/status.ts"
import { get } from "../client/api.ts"
import { link, type Route } from "../client/route.ts"
import { useLoad, usePolling } from "../client/use-load.ts"
import { Complaint } from "../parts/complaint.tsx"
import { Filter, FlowFilter } from "../parts/filter.tsx"
import { Pager } from "../parts/pager.tsx"
import { Status } from "../parts/status.tsx"
import { costOf, moment, runDuration } from "../parts/words.ts"

const Row = ({ run }: { run: RunSummary }): ReactNode => (
  <tr>
    <td>
      <a className="id" href={link({ run: run.id })}>
        {run.id}
      </a>
    </td>
    <td>
      {run.flow} <span className="quiet">v{run.version}</span>
    </td>
    <td>
      <Status status={run.status} /> <span className="quiet">{run.error?._tag}</span>
    </td>
    <td>{moment(run.createdAt)}</td>
    <td>{runDuration(run)}</td>
    <td>{costOf(run.usage)}</td>
  </tr>
)

export const RunList = ({ route }: { route: Route }): ReactNode => {
  const { flow, status, before } = route
  const { value, error, reload } = useLoad(link(route), () =>
    get<{ runs: ReadonlyArray<RunSummary>; next: string | null }>("runs", { flow, status, before, limit: 50 })
  )
  usePolling(reload)
  return (
    <main className="page">
      <div className="heading">
        <h1>Runs</h1>
        <FlowFilter route={route} />
        <Filter route={route} name="status" options={runStatuses} />
      </div>
      <Complaint error={error} />
      <div className="card flush">
        <table>
          <thead>
            <tr>
              {["Run", "Flow", "Status", "Started", "Duration", "Cost"].map((name) => (
                <th key={name}>{name}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {value?.runs.map((run) => (
              <Row key={run.id} run={run} />
            ))}
          </tbody>
        </table>
        {value?.runs.length === 0 && <p className="empty">No runs here.</p>}
      </div>
      <Pager route={route} next={value?.next} />
    </main>
  )
}
