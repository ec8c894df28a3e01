// Which of a flow's steps take part in its conversation. The text of any other, such as a classifier, stays private.
import { Messages } from "../../ai/conversation/index.ts"
import { placesIn } from "../../graph/index.ts"
import type { FlowGraph } from "../../index.ts"
import { prefixIn, programStepPath, sidePath } from "../../journal/index.ts"
import { memoize } from "../../memoize.ts"

/** Each step is named by its path, with `[]` for each index. */
export interface Cast {
  /** The carried key that holds the conversation. */
  readonly history: string
  /** The nodes that write it. */
  readonly writers: ReadonlySet<string>
  /** The steps whose chunks are the assistant's text. */
  readonly voices: ReadonlySet<string>
  /** The steps that ask for the confirmation of a tool that the user is shown. */
  readonly confirms: ReadonlySet<string>
}

/** Throws a `TypeError` for a flow that cannot hold a chat. */
export const castOf: (flow: FlowGraph) => Cast = memoize(({ id, carry = [], steps }: FlowGraph) => {
  const history = carry.find(({ schema }) => schema === Messages)?.name
  if (history === undefined)
    throw new TypeError(`A chat needs "${id}" to carry its conversation, as in carry: { messages: Messages }.`)

  const [writers, voices, confirms] = [new Set<string>(), new Set<string>(), new Set<string>()]
  const silent: Array<string> = []
  for (const { pattern, step } of placesIn(steps)) {
    if (step.kind !== "node" || silent.some((outer) => pattern.startsWith(outer))) continue
    const { work, writes } = step
    // A subflow speaks through its own steps, if they know the history by the same name.
    if (work.kind !== "flow" || !writes.some(({ name, key }) => name === history && key === history))
      silent.push(prefixIn(pattern))
    if (!writes.some(({ key }) => key === history)) continue
    writers.add(pattern)
    if (work.kind === "function" && work.model !== undefined) voices.add(pattern)
    if (work.kind !== "program") continue
    voices.add(programStepPath(pattern, "turn[]", "model"))
    for (const part of work.parts) confirms.add(sidePath(programStepPath(pattern, part.place, part.step.id), "confirm"))
  }
  return { history, writers, voices, confirms }
})
