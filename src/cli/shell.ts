import { printable } from "../progress/text.ts"
import type { StoreChoice } from "./store.ts"

const asBytes = (character: string): string => Buffer.from(character).toString("hex").replace(/../g, "\\x$&")

/** Text as one word of a POSIX shell, with no character that a terminal would act on. */
export const shellWord = (text: string): string => {
  if (/^[\w@%+:,./-][\w@%+=:,./-]*$/.test(text)) return text
  if (printable(text) === text && !/[\n\t]/.test(text)) return `'${text.replaceAll("'", "'\\''")}'`
  return `$'${text.replace(/[^\w ./-]/gu, asBytes)}'`
}

const program = (): string => {
  if (process.env["npm_command"] === "exec") return "npx keyflow"
  return process.env["npm_lifecycle_event"] === "keyflow" ? "npm run keyflow --" : "keyflow"
}

/** A command to paste, on the same store. */
export const commandLine = (command: string, operands: ReadonlyArray<string>, store: StoreChoice): string => {
  const words = operands.some((operand) => operand.startsWith("-"))
    ? [...store.arguments, "--", ...operands]
    : [...operands, ...store.arguments]
  return [program(), command, ...words.map(shellWord)].join(" ")
}
