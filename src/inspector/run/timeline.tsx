import { type ReactNode, useState } from "react"
import { hasEnded } from "../../engine/status.ts"
import { isWithin, parsePath, printPath } from "../../journal/index.ts"
import type { Omitted, PagedStep } from "../../journal/views/index.ts"
import { go, link } from "../client/route.ts"
import { shownStatus, statusWords } from "../parts/status.tsx"
import { count, visible } from "../parts/words.ts"
import { useScene } from "./scene.tsx"
import { useStepDetail } from "./step-panel.tsx"
import { endOf, flatten, inPlaceOf, isIndexed, kinds, nameOf, shownPart, type Steps, timeOf } from "./steps.ts"
import { type Scale, scaleOf } from "./time-scale.ts"

interface Props {
  readonly step: PagedStep
  readonly scale: Scale
  readonly now: number
}

const Bar = ({ from, to, status }: { from: number; to: number; status: string }): ReactNode => (
  <span className="bar" data-status={status} style={{ left: `${from}%`, width: `${to - from}%` }} />
)

const AttemptBars = ({ step, scale, now }: Props): ReactNode => {
  const { value } = useStepDetail(useScene().run.id, step.path, `${step.attempts} ${step.status}`)
  return value?.attempts.map(({ startedAt, endedAt, error }, index, all) => {
    const next = all[index + 1]
    const status = error ? "failed" : next ? "interrupted" : step.status
    const end = endedAt ?? next?.startedAt ?? endOf(step, now)
    return <Bar key={index} from={scale(startedAt)} to={scale(end)} status={status} />
  })
}

const Pages = ({ path, folded: { total, offset, limit, byStatus } }: { path: string; folded: Omitted }): ReactNode => {
  const { route, turnPage } = useScene()
  const turn = (name: string, to: number): ReactNode => {
    const possible = to >= 0 && to < total
    return (
      <button type="button" aria-disabled={!possible} onClick={() => possible && turnPage(path, to)}>
        {name}
      </button>
    )
  }
  return (
    <form
      className="pages"
      action={(data) =>
        go({ ...route, step: printPath([...parsePath(path), { kind: "index", index: Number(data.get("index")) }]) })
      }
    >
      <span className="quiet">
        {count(offset + 1)}–{count(Math.min(total, offset + limit))} of {count(total)}:{" "}
        {Object.entries(byStatus)
          .map(([status, number]) => `${count(number)} ${statusWords(status)}`)
          .join(", ")}
      </span>
      {turn("Previous", offset - limit)}
      {turn("Next", offset + limit)}
      <input name="index" type="number" min={0} required placeholder="Index" aria-label={`Go to an index of ${path}`} />
    </form>
  )
}

/** Unlike `scrollIntoView`, it never moves the page, which a narrow window has scrolled to the step's panel. */
const bringIntoSight = (row: HTMLElement | null): void => {
  const frame = row?.closest(".timeline")
  if (!row || !frame) return
  const top = row.getBoundingClientRect().top - frame.getBoundingClientRect().top
  if (top < 0 || top + row.offsetHeight > frame.clientHeight) frame.scrollTop += top - frame.clientHeight / 2
}

const Row = ({ parent, shown, ...props }: Props & { parent: string; shown: boolean }): ReactNode => {
  const { step, scale, now } = props
  const { path, kind, steps, folded, startedAt } = step
  const status = shownStatus(step)
  const { route, spotlight, roles } = useScene()
  // An item opens by itself only at first, or to show the chosen step, so that rows do not come and go as a map works.
  const [[toggled, toggledAt], setToggled] = useState<[boolean, string?]>([shown || !isIndexed(step)])
  const holdsChosen = route.step !== undefined && route.step !== toggledAt && isWithin(route.step, path)
  if (holdsChosen && !toggled) setToggled([true])
  const open = steps.length > 0 && toggled
  const retried = kind !== "map" && kind !== "loop" && (step.attempts > 1 || step.crashes > 0 || status === "retrying")
  const part = shownPart(step, route.step)
  const isOrdinary = status === "completed" || status === "running" || status === "paused"
  const remarks = [
    kinds[kind].remark?.(step),
    !isOrdinary && statusWords(status),
    step.inherited && "inherited",
    step.answered?.note && `“${visible(step.answered.note)}”`
  ]
  return (
    <li>
      <div
        className="row"
        ref={path === spotlight ? bringIntoSight : undefined}
        data-status={status}
        data-role={roles?.get(path)}
      >
        {steps.length > 0 && (
          <button
            type="button"
            className="twisty"
            aria-label={`Steps in ${path}`}
            aria-expanded={open}
            onClick={() => setToggled(route.step === undefined ? [!open] : [!open, route.step])}
          />
        )}
        <a
          href={link({ ...route, step: path })}
          aria-label={`${path}, ${statusWords(status)}`}
          aria-current={route.step === path}
        >
          <span className="name" title={path}>
            <i className="mark" />
            <span>
              {nameOf(step, parent)} {step.attempts > 1 && <small className="tries">×{step.attempts}</small>}{" "}
              <small className="quiet">{remarks.filter(Boolean).join(" · ")}</small>
            </span>
          </span>
          <span className="track" data-shape={kinds[kind].waits ? "wait" : steps.length > 0 ? "span" : undefined}>
            {retried ? (
              <AttemptBars {...props} />
            ) : (
              <Bar from={scale(startedAt)} to={scale(endOf(step, now))} status={status} />
            )}
          </span>
          <span className="took">{timeOf(step, now)}</span>
        </a>
      </div>
      {open && folded && <Pages path={path} folded={folded} />}
      {open && (
        <ul>
          {steps.map((inner) => (
            <Row key={inner.path} {...props} step={inner} parent={path} shown={inner === part} />
          ))}
        </ul>
      )}
    </li>
  )
}

const pathsOf = (steps: Steps): string =>
  flatten(steps)
    .map(({ path }) => path)
    .join()

export const Timeline = (): ReactNode => {
  const { run, route, steps: fresh } = useScene()
  // Items are listed by how they stand, so they would change places under the pointer.
  const [held, setHeld] = useState<Steps>()
  const lacksChosen = (steps: Steps): boolean =>
    route.step !== undefined && !flatten(steps).some(({ path }) => path === route.step)
  const [shownFor, setShownFor] = useState(fresh)
  if (shownFor !== fresh) {
    setShownFor(fresh)
    if (held) setHeld(lacksChosen(held) ? fresh : inPlaceOf(held, fresh))
  }
  const steps = held ?? fresh
  const now = hasEnded(run) ? run.updatedAt : Date.now()
  const scale = scaleOf(steps, now)
  return (
    <section
      className="timeline"
      aria-label="Timeline"
      onPointerEnter={({ pointerType }) => pointerType === "mouse" && setHeld(fresh)}
      onPointerLeave={() => setHeld(undefined)}
    >
      {pathsOf(steps) !== pathsOf(fresh) && (
        <small className="held">The run has moved on. Its rows stay put while you point at them.</small>
      )}
      {steps.length === 0 && <p className="empty">No step has begun.</p>}
      <ul>
        {steps.map((step) => (
          <Row key={step.path} step={step} scale={scale} now={now} parent="" shown />
        ))}
      </ul>
    </section>
  )
}
