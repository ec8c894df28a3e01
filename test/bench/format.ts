export const number = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 })
export const times = (ratio) => `${number(ratio)}×`
export const megabytes = (bytes) => `${Math.round(bytes / 2 ** 20).toLocaleString("en")} MB`
export const cores = (share) => (Number.isNaN(share) ? "unknown" : share.toFixed(2))

export const duration = (millis) =>
  millis >= 1000 ? `${number(millis / 1000)} s` : millis >= 1 ? `${number(millis)} ms` : `${number(millis * 1000)} µs`

/** Records as a Markdown table that also reads well in a terminal. A column with no values is left out. */
export function table(records) {
  const headings = [...new Set(records.flatMap(Object.keys))].filter((key) => records.some((record) => record[key]))
  const body = records.map((record) => headings.map((key) => record[key] || ""))
  const widths = headings.map((heading, at) => Math.max(3, heading.length, ...body.map((cells) => cells[at].length)))
  return [headings, widths.map((width) => "-".repeat(width)), ...body]
    .map((cells) => `| ${cells.map((cell, at) => cell.padEnd(widths[at])).join(" | ")} |`)
    .join("\n")
}
