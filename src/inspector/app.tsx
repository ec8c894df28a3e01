import { type ReactNode, useEffect } from "react"
import { get } from "./client/api.ts"
import { link, type Route, useRoute } from "./client/route.ts"
import { useToken } from "./client/token.ts"
import type { Me } from "./client/types.ts"
import { useLoad } from "./client/use-load.ts"
import icon from "./icon.svg"
import { Inbox } from "./pages/inbox.tsx"
import { RunList } from "./pages/run-list.tsx"
import { SignIn } from "./pages/sign-in.tsx"
import { StartRun } from "./pages/start-run.tsx"
import { Complaint } from "./parts/complaint.tsx"
import { RunPage } from "./run/run-page.tsx"

const titles = { runs: "Runs", inbox: "Inbox", start: "Start a run" }
const viewOf = ({ view }: Route): keyof typeof titles => (view === "inbox" || view === "start" ? view : "runs")

const Page = ({ route, me }: { route: Route; me: Me }): ReactNode => {
  if (route.run !== undefined) return <RunPage key={route.run} id={route.run} route={route} me={me} />
  const View = { runs: RunList, inbox: Inbox, start: StartRun }[viewOf(route)]
  return <View route={route} />
}

const Inspector = (): ReactNode => {
  const route = useRoute()
  const me = useLoad("me", () => get<Me>("me"))
  const view = viewOf(route)
  const title = route.run ?? titles[view]
  useEffect(() => {
    document.title = `${title} · keyflow`
  }, [title])
  return (
    <>
      <header className="top">
        <a className="brand" href={link({})}>
          <img src={icon} alt="" /> keyflow
        </a>
        <nav aria-label="Pages">
          {Object.entries(titles).map(([name, text]) => (
            <a key={name} href={link({ view: name })} aria-current={name === view ? "page" : undefined}>
              {text}
            </a>
          ))}
        </nav>
        <span className="quiet">{me.value?.name}</span>
      </header>
      <Complaint error={me.error} />
      {me.value && <Page route={route} me={me.value} />}
    </>
  )
}

export const App = (): ReactNode => {
  const { token, refused } = useToken()
  return token === null ? <SignIn refused={refused} /> : <Inspector key={token} />
}
