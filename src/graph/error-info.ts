import * as Schema from "effect/Schema"

/** An error as plain data: what `errorInto`, `failuresInto` and events hold. */
export interface ErrorInfo {
  readonly _tag: string
  readonly message: string
  /** Where it happened. Empty for the run itself. */
  readonly path: string
}

export const ErrorInfo: Schema.Codec<ErrorInfo> = Schema.Struct({
  _tag: Schema.String,
  message: Schema.String,
  path: Schema.String
})

/** One entry of a map's `failuresInto`. */
export interface ItemFailure<Item> {
  readonly index: number
  readonly item: Item
  readonly error: ErrorInfo
}
