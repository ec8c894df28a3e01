import type { Values } from "../../graph/graph.ts"

export interface Me {
  readonly name: string
  readonly roles: ReadonlyArray<string>
  readonly jaegerUrl: string | null
}

export interface FlowInfo {
  readonly id: string
  readonly version: number
  readonly description?: string
  readonly input: Values
  readonly may: { readonly start: boolean; readonly answer: boolean }
}
