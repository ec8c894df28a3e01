import { progress } from "keyflow/progress"
import stringWidth from "string-width"
import { afterEach, beforeEach, expect, it, vi } from "vitest"
import { noUsage, unknownUsage } from "../../src/graph/usage.ts"
import { describeUsage } from "../../src/progress/usage.ts"

const usage = { ...noUsage, calls: 1, inputTokens: 1200, outputTokens: 45, cachedInputTokens: 1000, cost: 0.000123456 }
const error = { _tag: "BrokeOff", message: "It broke off.", path: "write" }

/** A display of a run whose model node has started. */
const watch = (terminal = {}) => {
  const writes: Array<string> = []
  const hook = progress({ stream: { write: (text) => writes.push(text), ...terminal } })
  const tell = (type: string, more = {}) => hook({ type, runId: "r", flow: "f", time: 0, ...more } as never)
  const at = (type: string, more = {}) => tell(type, { path: "write", kind: "node", attempt: 1, ...more })
  tell("run.started")
  at("node.started", { parent: "" })
  const say = (...pieces: Array<string>) => pieces.forEach((chunk) => at("chunk", { chunk, model: true }))
  const frame = () => {
    vi.advanceTimersByTime(100)
    return writes.at(-1)!.split("\x1b[?7l")[1]!.split("\n").slice(2, -1)
  }
  return { tell, at, say, frame, lines: () => writes.join("").split("\n").slice(1, -1) }
}

beforeEach(() => {
  vi.stubEnv("TERM", "xterm")
  vi.useFakeTimers()
})
afterEach(() => {
  vi.unstubAllEnvs()
  vi.useRealTimers()
})

it.each([
  [usage, "tokens 1,200 in (1,000 cached), 45 out · cost 0.0001235"],
  [
    { ...usage, cost: 1234.567, unknownCalls: 2 },
    "tokens 1,200 in (1,000 cached), 45 out · cost 1,234.57 · usage of 2 calls unknown"
  ],
  [{ ...unknownUsage, inputTokens: 7 }, "tokens 7 in, ? out · usage of 1 call unknown"],
  [unknownUsage, "usage of 1 call unknown"],
  [noUsage, ""]
])("describes usage with no zero for what is unknown: %#", (given, text) => expect(describeUsage(given)).toBe(text))

it("logs a model's text in lines as it comes, and marks an attempt that failed", () => {
  const { tell, at, say, lines } = watch()
  say("On", "e\nTwo \x1b[2J th")
  expect(lines()).toEqual(["┆ write  One"])
  vi.advanceTimersByTime(500)
  expect(lines().at(-1)).toBe("┆ write  Two \\u001b[2J")
  at("attempt.failed", { error, retryIn: 5 })
  say("Anew")
  at("usage", { usage })
  at("note", { message: "Low confidence." })
  at("node.completed", { duration: 5 })
  tell("run.completed", { duration: 6, usage: unknownUsage })
  expect(lines().slice(2)).toEqual([
    "┆ write  th",
    "· write  the text of attempt 1 is dropped",
    "↻ write  attempt 2 in 5 ms: It broke off.",
    "┆ write  Anew",
    "· write  Low confidence.",
    `✓ write  5 ms  ${describeUsage(usage)}`,
    "✓ f  6 ms  completed  usage of 1 call unknown"
  ])
  expect(vi.getTimerCount()).toBe(0)
})

it("loses no character of a long text without spaces", () => {
  const { at, say, lines } = watch()
  const text = `a${"😀".repeat(300)}`
  say(text)
  at("node.completed", { duration: 1 })
  expect(lines().slice(0, -1).join("").replaceAll("┆ write  ", "")).toBe(text)
})

it("keeps a bounded tail on a terminal, and drops it with its attempt", () => {
  const { at, say, frame } = watch({ isTTY: true, columns: 50, rows: 40 })
  say("Hel", "lo")
  expect(frame()).toEqual(["     ┆ Hello"])
  say(" 幅幅幅".repeat(2000), "\nthe end")
  const tail = frame()
  expect(tail).toHaveLength(4)
  expect(tail.at(-1)).toBe("     ┆ the end")
  expect(tail.filter((line) => stringWidth(line) >= 50 || line.includes("…"))).toEqual([])
  at("attempt.failed", { error, retryIn: 5 })
  say("Anew")
  expect(frame()).toEqual(["     ↻ attempt 2 in 5 ms: It broke off.", "     ┆ Anew"])
})
