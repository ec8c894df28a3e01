import * as Effect from "effect/Effect"
import type { NodeKind } from "../builder/make-node.ts"
import { ask, modelWork } from "./ask.ts"
import {
  type FormatOption,
  formatOptions,
  type ModelOption,
  modelNodeFactory,
  modelOptions,
  parseFormat,
  parseModelOptions
} from "./options.ts"
import { invalidReply, readReply } from "./reply.ts"
import type { MakeLlm } from "./types.ts"

const llmKind: NodeKind<ModelOption | FormatOption> = {
  options: [...modelOptions, ...formatOptions],
  work: (options, writes) => {
    const setup = parseModelOptions(options)
    const format = parseFormat(options, writes)
    return modelWork("llm", setup, [format.text, format.normalize?.toString()], (input, step) =>
      Effect.flatMap(ask(setup, format, input, step), (reply) => {
        const { values, complaint } = readReply(format, reply, input, (answer) => step.complaint(answer))
        return values ? Effect.succeed(values) : Effect.fail(invalidReply(step.path, reply, complaint))
      })
    )
  }
}

// The cast: the factory takes plain values and checks, as it builds, the rules that the type proves.

/**
 * Makes a node whose writes are a model's answer. Nothing reaches the context that has not passed their schemas.
 *
 * @example
 * const title = llm("title", {
 *   reads: { article: Schema.String },
 *   writes: { title: Schema.String, tags: Schema.Array(Schema.String) },
 *   prompt: ({ article }) => `Give this article a title and tags.\n\n${article}`
 * })
 */
export const llm: MakeLlm = modelNodeFactory(llmKind) as unknown as MakeLlm
