import { nearestSpelling } from "../builder/spelling.ts"
import type { Position } from "./invalid-definition.ts"

/** A value of a definition, with where it stands. */
export interface Item extends Position {
  /** As plain data. */
  readonly value: unknown
  /** For an object. */
  readonly fields?: Fields
  /** For a list. */
  readonly items?: ReadonlyArray<Item>
  /** For a field's value: where its name stands. */
  readonly label?: Position
}

export type Fields = ReadonlyMap<string, Item>

export type Report = (at: Position, sentence: string) => void

/** ` Did you mean "x"?`, or `otherwise`. */
export const hint = (word: string, known: Iterable<string>, otherwise = ""): string => {
  const near = nearestSpelling(word, [...known])
  return near === undefined || near === word ? otherwise : ` Did you mean "${near}"?`
}

/** An object's known fields. Each other one is reported. */
export const knownFields = (item: Item, known: ReadonlyArray<string>, who: string, report: Report): Fields => {
  if (item.fields === undefined) report(item, `${who} must be an object. It takes ${known.join(", ")}.`)
  const fields = new Map<string, Item>()
  for (const [name, field] of item.fields ?? []) {
    if (known.includes(name)) fields.set(name, field)
    else
      report(
        field.label ?? field,
        `${who} has no field "${name}".${hint(name, known, ` It takes ${known.join(", ")}.`)}`
      )
  }
  return fields
}

/** The entries of an object whose names are the user's own, if it is given. */
export const entriesOf = (item: Item | undefined, subject: string, report: Report): Fields => {
  if (item !== undefined && item.fields === undefined) report(item, `${subject} to be an object.`)
  return item?.fields ?? new Map()
}

export type Text = Item & { readonly value: string }

export const isText = (item: Item | undefined): item is Text => typeof item?.value === "string"

/** A list of names, or one name, if it is given. */
export const namesOf = (item: Item | undefined, subject: string, report: Report): ReadonlyArray<Text> => {
  const items = item === undefined ? [] : (item.items ?? [item])
  for (const each of items) if (!isText(each)) report(each, `${subject} to be a list of names.`)
  return items.filter(isText)
}

export const plain = (fields: Fields, names: Iterable<string> = fields.keys()): Record<string, unknown> =>
  Object.fromEntries([...names].filter((name) => fields.has(name)).map((name) => [name, fields.get(name)?.value]))
