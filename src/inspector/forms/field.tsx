import { type ReactNode, useId } from "react"
import { labelOf } from "../parts/words.ts"
import type { Control } from "./control.ts"
import { type Draft, memberLabel } from "./draft.ts"

interface Props<Kind extends Control["kind"] = Control["kind"]> {
  readonly control: Control & { readonly kind: Kind }
  /** Empty for the form as a whole, and for what a chosen option holds. */
  readonly label: string
  readonly optional?: boolean
  readonly draft: Draft | undefined
  readonly onChange: (draft: Draft | undefined) => void
}

const mayBeBlank = ({ optional, control }: Props): boolean => optional === true || control.nullable

const Caption = (props: Props): ReactNode => (
  <>
    {props.label}
    {mayBeBlank(props) && <span className="quiet"> (optional)</span>}
    {props.control.kind === "json" && <span className="quiet"> as JSON</span>}
    {props.control.schema.description && <small>{props.control.schema.description}</small>}
  </>
)

const Entry = (props: Props): ReactNode => {
  const { control, draft, onChange } = props
  const { kind, schema } = control
  const shared = {
    value: draft?.text ?? "",
    required: !mayBeBlank(props) && (kind !== "text" || Boolean(schema.minLength)),
    onChange: ({ target }: { target: { value: string } }) => onChange(target.value ? { text: target.value } : undefined)
  }
  const step = schema.type === "integer" ? 1 : "any"
  return (
    <label className="field">
      <span>
        <Caption {...props} />
      </span>
      {(kind === "text" || kind === "json") && <textarea rows={1} {...shared} />}
      {kind === "number" && <input type="number" step={step} min={schema.minimum} max={schema.maximum} {...shared} />}
      {kind === "date" && <input type="date" {...shared} />}
      {kind === "dateTime" && <input type="datetime-local" {...shared} />}
    </label>
  )
}

const optionLabel = (option: Control): string => {
  if (option.kind === "fixed") {
    const { value, schema } = option
    if (typeof value === "boolean") return value ? "Yes" : "No"
    return schema.title ?? (typeof value === "string" ? value : JSON.stringify(value))
  }
  const tag = option.kind === "group" ? option.members().find(({ control }) => control.kind === "fixed") : undefined
  return option.schema.title ?? (tag ? optionLabel(tag.control) : labelOf(option.kind))
}

const Choice = (props: Props<"choice">): ReactNode => {
  const { control, draft, onChange } = props
  const name = useId()
  const chosen = draft?.chosen ?? -1
  const option = control.options[chosen]
  return (
    <fieldset className="field">
      <legend>
        <Caption {...props} />
      </legend>
      <div className="options">
        {control.options.map((each, index) => (
          <label key={index}>
            <input
              type="radio"
              name={name}
              required={!mayBeBlank(props)}
              checked={index === chosen}
              onChange={() => onChange({ chosen: index })}
            />
            {optionLabel(each)}
          </label>
        ))}
        {option && mayBeBlank(props) && (
          <button type="button" onClick={() => onChange(undefined)}>
            Clear
          </button>
        )}
      </div>
      {option && (
        <Field
          control={option}
          label={option.kind === "group" ? "" : optionLabel(option)}
          draft={draft?.parts?.[0]}
          onChange={(part) => onChange({ chosen, parts: [part] })}
        />
      )}
    </fieldset>
  )
}

const Members = ({ control, draft, onChange }: Props<"group" | "tuple">): ReactNode => {
  const members = control.members()
  const parts = members.map((_, index) => draft?.parts?.[index])
  return members.map((member, index) => (
    <Field
      key={member.name}
      control={member.control}
      optional={member.optional}
      label={memberLabel(control, member)}
      draft={parts[index]}
      onChange={(part) => onChange({ parts: parts.with(index, part) })}
    />
  ))
}

const Items = ({ control, label, draft, onChange }: Props<"list" | "record">): ReactNode => {
  const parts = draft?.parts ?? []
  return (
    <>
      {parts.map((part, index) => (
        <div className="item" key={index}>
          <Field
            control={control.item()}
            label={`${label} ${index + 1}`}
            draft={part}
            onChange={(changed) => onChange({ parts: parts.with(index, changed) })}
          />
          <button
            type="button"
            aria-label={`Remove ${label} ${index + 1}`}
            onClick={() => onChange({ parts: parts.toSpliced(index, 1) })}
          >
            Remove
          </button>
        </div>
      ))}
      <button type="button" aria-label={`Add to ${label}`} onClick={() => onChange({ parts: [...parts, undefined] })}>
        Add
      </button>
    </>
  )
}

/** Fields that belong together. If they are optional, a tick box says whether they are given at all. */
const Group = ({ children, ...props }: Props & { children?: ReactNode }): ReactNode => {
  const { label, draft, onChange } = props
  if (label === "") return children
  const optional = mayBeBlank(props)
  return (
    <fieldset className="field group">
      <legend>
        {optional ? (
          <label>
            <input type="checkbox" checked={Boolean(draft)} onChange={() => onChange(draft ? undefined : {})} />{" "}
            <Caption {...props} />
          </label>
        ) : (
          <Caption {...props} />
        )}
      </legend>
      {(!optional || draft) && children}
    </fieldset>
  )
}

export const Field = (props: Props): ReactNode => {
  const { control } = props
  switch (control.kind) {
    case "fixed":
      return mayBeBlank(props) && <Group {...props} />
    case "choice":
      return <Choice {...props} control={control} />
    case "group":
    case "tuple":
      return (
        <Group {...props}>
          <Members {...props} control={control} />
        </Group>
      )
    case "list":
    case "record":
      return (
        <Group {...props}>
          <Items {...props} control={control} />
        </Group>
      )
    default:
      return <Entry {...props} />
  }
}
