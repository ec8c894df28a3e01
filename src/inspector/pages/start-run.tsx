import type { ReactNode } from "react"
import { get, post } from "../client/api.ts"
import { go, type Route } from "../client/route.ts"
import type { FlowInfo } from "../client/types.ts"
import { useLoad } from "../client/use-load.ts"
import { SchemaForm } from "../forms/schema-form.tsx"
import { Complaint } from "../parts/complaint.tsx"

export const StartRun = ({ route }: { route: Route }): ReactNode => {
  const { value, error } = useLoad("flows", () => get<ReadonlyArray<FlowInfo>>("flows"))
  const allowed = (value ?? []).filter(({ may }) => may.start).toSorted((a, b) => a.version - b.version)
  const newest = new Map(allowed.map((each) => [each.id, each]))
  const flow = newest.get(route.flow ?? "") ?? newest.values().next().value
  const start = async ({ id, version }: FlowInfo, input: unknown): Promise<void> =>
    go({ run: await post(`flows/${encodeURIComponent(id)}/runs`, { input, version }) })
  return (
    <main className="page narrow">
      <h1>Start a run</h1>
      <Complaint error={error} />
      {value && !flow && <p className="card empty">There is no flow that you may start.</p>}
      {flow && (
        <div className="card">
          <label className="field">
            Flow
            <select value={flow.id} onChange={({ target }) => go({ view: "start", flow: target.value })}>
              {Array.from(newest.keys(), (id) => (
                <option key={id}>{id}</option>
              ))}
            </select>
          </label>
          {flow.description && <p className="quiet">{flow.description}</p>}
          <SchemaForm key={flow.id} schema={flow.input} action="Start" send={(input) => start(flow, input)} />
        </div>
      )}
    </main>
  )
}
