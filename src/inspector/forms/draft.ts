import { labelOf } from "../parts/words.ts"
import type { Control, Member } from "./control.ts"

/** What has been entered into a control. It is undefined until something has. */
export interface Draft {
  readonly text?: string
  /** Of a choice. What was entered for that option is the one part. */
  readonly chosen?: number
  readonly parts?: ReadonlyArray<Draft | undefined>
}

export const memberLabel = ({ kind }: Control, { name, control }: Member): string =>
  control.schema.title ?? (kind === "tuple" ? `Part ${Number(name) + 1}` : labelOf(name))

const parseJson = (text: string, label: string): unknown => {
  try {
    return JSON.parse(text)
  } catch (cause) {
    throw new Error(`${label} must be JSON, such as "some text", 12 or [1, 2].`, { cause })
  }
}

const parseNumber = (text: string, label: string): number => {
  const number = Number(text)
  if (/^-?\d+$/.test(text) && !Number.isSafeInteger(number)) throw new Error(`${label} has too many digits.`)
  return number
}

/** The value in JSON form, or undefined for an optional one that was left blank. Throws what is wrong. */
export const valueOf = (control: Control, draft: Draft | undefined, label: string, optional = false): unknown => {
  if (draft === undefined && optional) return undefined
  if (draft === undefined && control.nullable) return null
  const { text = "", chosen = -1, parts = [] } = draft ?? {}
  switch (control.kind) {
    case "fixed":
      return control.value
    case "text":
    case "date":
      return text
    case "dateTime":
      return new Date(text).toISOString()
    case "number":
      return parseNumber(text, label)
    case "json":
      return parseJson(text, label)
    case "choice":
      // The browser does not submit a form that lacks a required choice.
      return valueOf(control.options[chosen]!, parts[0], label)
    case "list":
      return parts.map((part) => valueOf(control.item(), part, label))
    case "record": {
      const pairs = parts.map((part) => valueOf(control.item(), part, label) as { name: string; value: unknown })
      if (new Set(pairs.map(({ name }) => name)).size < pairs.length) throw new Error(`${label} has a name twice.`)
      return Object.fromEntries(pairs.map(({ name, value }) => [name, value]))
    }
    case "tuple":
    case "group": {
      const entries = control.members().map((member, index) => {
        const value = valueOf(member.control, parts[index], memberLabel(control, member), member.optional)
        return [member.name, value] as const
      })
      return control.kind === "tuple" ? entries.map(([, value]) => value) : Object.fromEntries(entries)
    }
  }
}
