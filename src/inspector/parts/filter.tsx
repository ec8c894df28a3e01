import type { ReactNode } from "react"
import { get } from "../client/api.ts"
import { go, type Route } from "../client/route.ts"
import type { FlowInfo } from "../client/types.ts"
import { useLoad } from "../client/use-load.ts"

export const Filter = (props: { route: Route; name: "flow" | "status"; options: Iterable<string> }): ReactNode => {
  const { route, name, options } = props
  const chosen = route[name]
  return (
    <select
      aria-label={`Filter by ${name}`}
      value={chosen ?? ""}
      onChange={({ target }) => go({ ...route, before: undefined, [name]: target.value || undefined })}
    >
      <option value="">Any {name}</option>
      {Array.from(new Set([...options, ...(chosen ? [chosen] : [])]), (option) => (
        <option key={option}>{option}</option>
      ))}
    </select>
  )
}

export const FlowFilter = ({ route }: { route: Route }): ReactNode => {
  const { value = [] } = useLoad("flows", () => get<ReadonlyArray<FlowInfo>>("flows"))
  return <Filter route={route} name="flow" options={value.map(({ id }) => id)} />
}
