import { Handle, type NodeProps, Position } from "@xyflow/react"
import { type ReactNode, useMemo } from "react"
import { isWithin, parsePath, pathFrom, patternOf } from "../../journal/index.ts"
import type { PagedStep } from "../../journal/views/index.ts"
import { link } from "../client/route.ts"
import { shownStatus, statusWords } from "../parts/status.tsx"
import { type Role, type Scene, useScene } from "../run/scene.tsx"
import { kinds, shownPart, timeOf } from "../run/steps.ts"
import { type ArmNode, armWords, type PortNode, type StepNode } from "./layout.ts"

const handles = (
  <>
    <Handle type="target" position={Position.Top} isConnectable={false} />
    <Handle type="source" position={Position.Bottom} isConnectable={false} />
  </>
)

const remarkOn = (step: PagedStep, chosen: string | undefined): string => {
  const [part, remark] = [shownPart(step, chosen), kinds[step.kind].remark?.(step)]
  if (part) return `${remark}, showing ${pathFrom(step.path, part.path)}`
  if (step.status !== "completed" || step.endedAt === undefined) return statusWords(shownStatus(step))
  return remark ?? step.via ?? timeOf(step, step.endedAt)
}

/** A box stands for its step in every item and round, so it takes the closest role that any of those has. */
const roleOf = (
  roles: NonNullable<Scene["roles"]>,
  { pattern, blocks }: StepNode["data"]["shape"]
): Role | undefined => {
  const isOwn = (path: string): boolean =>
    blocks.length === 0 ? isWithin(patternOf(path), pattern) : patternOf(path) === pattern
  const found = new Set(roles.entries().flatMap(([path, role]) => (isOwn(path) ? [role] : [])))
  return (["writer", "reader", "lineage"] as const).find((role) => found.has(role))
}

export const StepBox = ({ data: { shape } }: NodeProps<StepNode>): ReactNode => {
  const { route, byPattern, roles } = useScene()
  const { step, times = 1 } = byPattern.get(shape.pattern) ?? {}
  const role = useMemo(() => roles && (roleOf(roles, shape) ?? "none"), [roles, shape])
  return (
    <div
      className={shape.blocks.length > 0 ? "box container" : "box"}
      data-status={step ? shownStatus(step) : "unreached"}
      data-kind={shape.kind}
      data-role={role}
    >
      <a
        href={step && link({ ...route, step: step.path })}
        title={shape.description ?? shape.id}
        aria-label={step && `${step.path}, ${statusWords(shownStatus(step))}`}
        aria-current={step && route.step === step.path}
      >
        <i className="mark" />
        <strong>{shape.id}</strong>
        <small>
          {step && times > 1
            ? `${times} calls, showing [${parsePath(step.path).findLast((each) => each.kind === "index")?.index}]`
            : [shape.label ?? shape.kind, step && remarkOn(step, route.step)].filter(Boolean).join(" · ")}
        </small>
      </a>
      {handles}
    </div>
  )
}

export const ArmBox = ({ data: { shape, name } }: NodeProps<ArmNode>): ReactNode => {
  const arm = useScene().byPattern.get(shape.pattern)?.step.arm
  const words = arm !== undefined && armWords[shape.kind]?.[arm === name ? "chosen" : "other"]
  return (
    <div className="arm" data-taken={arm === undefined ? undefined : arm === name} title={name}>
      {name}
      {words && ` · ${words}`}
    </div>
  )
}

export const PortBox = ({ data: { name, keys } }: NodeProps<PortNode>): ReactNode => {
  const { route, roles } = useScene()
  return (
    <div className="port" data-role={name === "input" ? roles?.get("") : undefined}>
      <span className="quiet">{name}</span>
      {keys.map((key) => (
        <a
          key={key}
          className="key"
          title={key}
          href={link({ ...route, key, at: undefined, by: name === "input" ? "" : undefined })}
        >
          {key}
        </a>
      ))}
      {handles}
    </div>
  )
}
