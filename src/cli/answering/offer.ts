import { userInfo } from "node:os"
import { createInterface } from "node:readline/promises"
import type { Wait } from "../../index.ts"
import { waitLines } from "../views/waits.ts"
import { type Ask, askFor, askToConfirm, yesOrNo } from "./form.ts"
import { shapeOf } from "./shape.ts"

/** A container's user may have no name. */
export const currentUser = (): string | undefined => {
  try {
    return userInfo().username
  } catch {
    return undefined
  }
}

export const hasTerminal = (): boolean => process.stdin.isTTY && process.stderr.isTTY && !process.stdin.readableEnded

/** `later` leaves this wait open, and `quit` all of them. */
export type Offered = { readonly value: unknown } | "later" | "quit"

/** Shows a wait on the terminal, and offers to answer it. Ctrl-C and Ctrl-D quit. */
export const offer = async (wait: Wait, stop: AbortSignal): Promise<Offered> => {
  const terminal = createInterface({ input: process.stdin, output: process.stderr })
  const left = new AbortController()
  terminal.on("SIGINT", () => left.abort()).on("close", () => left.abort())
  const signal = AbortSignal.any([stop, left.signal])
  const ask: Ask = (question) => terminal.question(question, { signal })
  try {
    process.stderr.write(`\n${waitLines(wait).join("\n")}\n`)
    if (yesOrNo(await ask("Answer now? (y/N) ")) !== true) return "later"
    return { value: await (wait.kind === "confirm" ? askToConfirm : askFor)(ask, shapeOf(wait.answer)) }
  } catch (error) {
    if (!signal.aborted) throw error
    return "quit"
  } finally {
    terminal.close()
  }
}
