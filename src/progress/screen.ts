/** Where progress goes. `process.stderr` is one. */
export interface ProgressStream {
  write(text: string): unknown
  readonly isTTY?: boolean | undefined
  readonly columns?: number | undefined
  readonly rows?: number | undefined
  hasColors?(): boolean
}

/** The last lines of a terminal, which can be drawn again. Whatever else the program prints appears above them. */
export interface Screen {
  readonly draw: (lines: ReadonlyArray<string>) => void
  /** Replaces the drawing with lines that stay. */
  readonly print: (lines: ReadonlyArray<string>) => void
  readonly close: () => void
}

const asText = (lines: ReadonlyArray<string>): string => lines.map((line) => `${line}\n`).join("")

const endsLine = (chunk: string | Uint8Array): boolean => chunk.at(-1) === (typeof chunk === "string" ? "\n" : 10)

export const openScreen = (stream: ProgressStream): Screen => {
  const write = stream.write.bind(stream)
  let height = 0
  let midLine = false

  // Line by line: some terminals take "erase below" at the top for "clear", and save each frame in their history.
  const erase = (): string => {
    const codes = height === 0 ? "" : `\r\x1b[K${"\x1b[A\x1b[K".repeat(height)}`
    height = 0
    return codes
  }

  /** A `console.log` would move the cursor from under the drawing, so the drawing is erased before each one. */
  const makeWayFor = (other: ProgressStream): (() => void) => {
    const original = other.write.bind(other)
    other.write = (...args) => {
      if (height > 0) write(erase())
      if (args[0].length > 0) midLine = !endsLine(args[0])
      return original(...args)
    }
    return () => {
      other.write = original
    }
  }

  const standard: ReadonlyArray<ProgressStream> = [process.stdout, process.stderr]
  const restores = (standard.includes(stream) ? standard.filter(({ isTTY }) => isTTY) : [stream]).map(makeWayFor)

  return {
    draw: (lines) => {
      if (midLine) return
      // Wrapping is off meanwhile: a terminal that measures a character otherwise must not add a line.
      write(`${erase()}\x1b[?7l${asText(lines)}\x1b[?7h`)
      height = lines.length
    },
    print: (lines) => {
      write(erase() + (midLine ? "\n" : "") + asText(lines))
      midLine = false
    },
    close: () => restores.forEach((restore) => restore())
  }
}
