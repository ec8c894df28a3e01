import * as Schema from "effect/Schema"

/** Who answered a wait, and when: what the key that `record` names holds. */
export interface AnswerRecord {
  /** Null if the answer gave no name. */
  readonly by: string | null
  readonly at: Date
}

export const AnswerRecord: Schema.Codec<AnswerRecord> = Schema.Struct({
  by: Schema.NullOr(Schema.String),
  at: Schema.Date
})
