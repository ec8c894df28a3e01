// One request to a model and its answer, under the limit on silence.
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import { ModelSilent } from "./errors.ts"
import { Fault } from "./faults.ts"
import type { Connection } from "./model.ts"
import type { SdkCall } from "./sdk.ts"
import type { Transcript } from "./transcript.ts"

export interface Listener {
  readonly path: string
  readonly transcript: Transcript
  /** Nothing more is read until this is done, and that time is not silence. */
  readonly onText: (piece: string) => Effect.Effect<void>
}

type Exchanged<A = void> = Effect.Effect<A, Fault | ModelSilent>

const heard = <A>(next: () => PromiseLike<A>, silence: number, path: string, midway: boolean): Exchanged<A> =>
  Effect.timeoutOrElse(Effect.tryPromise({ try: async () => next(), catch: (thrown) => new Fault(thrown, midway) }), {
    duration: silence,
    orElse: () => {
      const message = `"${path}" heard nothing from its model for ${Duration.format(Duration.millis(silence))}.`
      return Effect.fail(new ModelSilent({ path, silence, message }))
    }
  })

const whole = ({ sdk, silence }: Connection, call: SdkCall, { path, transcript, onText }: Listener): Exchanged =>
  Effect.flatMap(
    heard(() => sdk.doGenerate(call), silence, path, false),
    (result) => {
      transcript.addWhole(result)
      return transcript.text === "" ? Effect.void : onText(transcript.text)
    }
  )

const streamed = Effect.fnUntraced(function* (
  { sdk, silence }: Connection,
  call: SdkCall,
  { path, transcript, onText }: Listener
): Effect.fn.Return<void, Fault | ModelSilent> {
  // Raw chunks are asked for only as signs of life: a provider drops those that it has no use for.
  const { stream } = yield* heard(() => sdk.doStream({ ...call, includeRawChunks: true }), silence, path, false)
  const reader = stream.getReader()
  let reported: Fault | undefined
  const readAll = Effect.gen(function* () {
    while (transcript.ending === undefined) {
      const { done, value: part } = yield* heard(() => reader.read(), silence, path, true)
      if (done) return
      transcript.add(part)
      // The usage may yet follow an error.
      if (part.type === "error") reported ??= new Fault(part.error, true)
      if (part.type === "text-delta" && part.delta !== "" && reported === undefined) yield* onText(part.delta)
    }
  })
  yield* readAll.pipe(
    Effect.mapError((error) => reported ?? error),
    Effect.ensuring(Effect.sync(() => void reader.cancel().catch(() => undefined)))
  )
  if (reported !== undefined) return yield* Effect.fail(reported)
})

/** Fills the listener's transcript. However it ends, the connection is closed. */
export const exchange = (connection: Connection, call: SdkCall, listener: Listener): Exchanged =>
  Effect.scoped(
    Effect.flatMap(Effect.abortSignal, (abortSignal) =>
      (connection.stream ? streamed : whole)(connection, { ...call, abortSignal }, listener)
    )
  )
