import type { ReactNode } from "react"
import { link } from "../client/route.ts"
import { useScene } from "./scene.ts"

/** The empty path is the run's input. */
export const StepLink = ({ path }: { path: string }): ReactNode => {
  const { route } = useScene()
  return path === "" ? "the input" : <a href={link({ ...route, step: path })}>{path}</a>
}
