import type { ReactNode } from "react"
import type { Values } from "../../graph/graph.ts"
import { link } from "../client/route.ts"
import { Value } from "../parts/value.tsx"
import { count } from "../parts/words.ts"
import { useScene } from "./scene.ts"
import { StepLink } from "./step-link.tsx"
import { flatten } from "./steps.ts"
import { isReader } from "./trace-key.ts"

const mostListed = 30

const isCut = (value: unknown): value is { bytes: number; preview: string } =>
  typeof value === "object" &&
  value !== null &&
  "cut" in value &&
  "bytes" in value &&
  typeof value.bytes === "number" &&
  "preview" in value &&
  typeof value.preview === "string"

/** Values under their keys, each a link to its lineage as the step `at` saw it or the step `by` wrote it. */
export const Keys = (props: { title?: string; values: Values; at?: string; by?: string }): ReactNode => {
  const { title, values, at, by } = props
  const { route } = useScene()
  if (Object.keys(values).length === 0) return null
  return (
    <>
      {title && <h3>{title}</h3>}
      <dl className="keys" aria-label={title}>
        {Object.entries(values).map(([key, value]) => (
          <div key={key}>
            <dt>
              <a
                className="key"
                href={link({ ...route, key, at, by })}
                aria-current={route.key === key && route.at === at && route.by === by}
              >
                {key}
              </a>
            </dt>
            <dd>
              <Value value={isCut(value) ? value.preview : value} />
              {isCut(value) && <span className="quiet">… {count(value.bytes)} bytes in all</span>}
            </dd>
          </div>
        ))}
      </dl>
    </>
  )
}

const List = ({ items }: { items: ReadonlyArray<ReactNode> }): ReactNode => (
  <ul>
    {items.slice(0, mostListed).map((item, index) => (
      <li key={index}>{item}</li>
    ))}
    {items.length > mostListed && <li className="quiet">and more</li>}
    {items.length === 0 && <li className="quiet">None</li>}
  </ul>
)

export const KeyPanel = ({ name }: { name: string }): ReactNode => {
  const { route, steps, traced } = useScene()
  return (
    <section className="card" aria-label="Lineage">
      <div className="heading">
        <h2>
          Lineage of <code>{name}</code>
        </h2>
        <a className="button" href={link({ run: route.run, step: route.step })}>
          Clear
        </a>
      </div>
      {traced === null && <p className="quiet">No step has written this key.</p>}
      {traced && (
        <dl className="lineage">
          <dt data-role="writer">Written by</dt>
          <dd>
            <StepLink path={traced.writer} />
          </dd>
          <dt data-role="reader">Read by</dt>
          <dd>
            <List
              items={flatten(steps).flatMap((step) => (isReader(traced, step) ? [<StepLink path={step.path} />] : []))}
            />
          </dd>
          <dt data-role="lineage">Made from</dt>
          <dd>
            <List
              items={traced.sources.map(({ id, writer, by }) => (
                <>
                  <code>{id.slice(id.indexOf("#") + 1)}</code> <span className="quiet">of</span>{" "}
                  <StepLink path={writer} />
                  {by !== undefined && `, answered by ${by}`}
                </>
              ))}
            />
          </dd>
        </dl>
      )}
    </section>
  )
}
