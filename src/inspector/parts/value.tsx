import { type ReactNode, useState } from "react"
import { count, labelOf } from "./words.ts"

const pageSize = 100

interface Props {
  readonly value: unknown
  /** For someone who is no programmer: "Sign off" for `signOff`, "Yes" for `true`. */
  readonly plain?: boolean | undefined
}

const Entries = ({ value, plain }: Props & { value: object }): ReactNode => {
  const [shown, setShown] = useState(pageSize)
  const entries: ReadonlyArray<[string, unknown]> = Object.entries(value)
  const isList = Array.isArray(value)
  if (entries.length === 0) return <span className="quiet">{plain ? "None" : JSON.stringify(value)}</span>
  return (
    <>
      <dl className={isList ? "entries list" : "entries"}>
        {entries.slice(0, shown).map(([name, inner], index) => (
          <div key={name}>
            <dt>{!plain ? name : isList ? `${index + 1}.` : labelOf(name)}</dt>
            <dd>
              <Value value={inner} plain={plain} />
            </dd>
          </div>
        ))}
      </dl>
      {entries.length > shown && (
        <button type="button" onClick={() => setShown(shown * 10)}>
          Show more ({count(entries.length - shown)} left)
        </button>
      )}
    </>
  )
}

/** A value in JSON form, as text. */
export const Value = ({ value, plain }: Props): ReactNode => {
  if (typeof value === "object" && value !== null) return <Entries value={value} plain={plain} />
  if (value === "") return <span className="quiet">{plain ? "Blank" : '""'}</span>
  if (typeof value === "string") return <bdi className="text">{value}</bdi>
  if (!plain) return <code className="literal">{JSON.stringify(value) ?? "not recorded"}</code>
  if (typeof value === "boolean") return value ? "Yes" : "No"
  return typeof value === "number" ? value : <span className="quiet">None</span>
}
