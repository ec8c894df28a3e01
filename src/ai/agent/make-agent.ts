import { parseFields } from "../../builder/keys.ts"
import type { NodeKind } from "../../builder/make-node.ts"
import { Given } from "../../builder/options.ts"
import type { NodeValue } from "../../builder/values.ts"
import {
  cacheKeyOf,
  type FormatOption,
  formatOptions,
  modelNodeFactory,
  type ModelOption,
  modelOptions,
  parseFormat,
  parseModelOptions
} from "../options.ts"
import { programOf } from "./program.ts"
import { leastResult } from "./results.ts"
import { parseTools } from "./tools.ts"

export const agentOptions = ["tools", "given", "maxTurns", "maxCallsPerTurn", "maxHistory", "maxResult"] as const

type Option = Exclude<ModelOption, "repairs"> | FormatOption | (typeof agentOptions)[number] | "reads" | "description"

const agentKind = (id: string): NodeKind<Option> => ({
  // A repair is a turn.
  options: [...agentOptions, ...modelOptions.filter((name) => name !== "repairs"), ...formatOptions],
  work: (options, writes) => {
    const setup = parseModelOptions({ ...options, repairs: new Given(options.prompt.site, 0) })
    const reads = parseFields(options.reads)
    const tools = parseTools(options, reads)
    const format = parseFormat(options, writes)
    const maxHistory = options.maxHistory.ifGiven((size) => size.bound(4 * leastResult)) ?? 100_000
    const limits = {
      maxTurns: options.maxTurns.count(),
      maxCallsPerTurn: options.maxCallsPerTurn.ifGiven((count) => count.count()) ?? 10,
      maxHistory,
      maxResult: options.maxResult.ifGiven((size) => size.bound(leastResult)) ?? Math.floor(maxHistory / 4)
    }
    const cacheKey = cacheKeyOf(setup, [tools.map(({ offered }) => offered), limits, format.text])
    const description = options.description.ifGiven((text) => text.string())
    return programOf({
      ...setup,
      ...limits,
      id,
      description,
      reads,
      format,
      tools,
      traits: { label: "agent", cacheKey }
    })
  }
})

/** `agent(...)`, without its types. */
export const makeAgent = (id: unknown, definition: unknown): NodeValue =>
  modelNodeFactory(agentKind(String(id)))(id, definition)
