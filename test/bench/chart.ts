// A panel of bars for each row. An image cannot tell the theme of the page around it, so every colour is a middle
// tone that reads on white and on black.
import { contestants } from "./contestants.ts"
import { duration } from "./format.ts"

const [width, labelWidth, longestBar, lineHeight] = [760, 215, 460, 22]
const [ink, ours, theirs] = ["#757b85", "#2f81f7", "#8b949e"]

const text = (x, y, content, attributes = "") =>
  `<text x="${x}" y="${y}"${attributes}>${content.replaceAll("&", "&amp;").replaceAll("<", "&lt;")}</text>`

export function chart(results) {
  const parts = [text(0, 16, "Median time: shorter is better. Each panel has its own scale.")]
  let y = 16
  for (const { row, figures } of results) {
    y += 1.7 * lineHeight
    parts.push(text(0, Math.round(y), row.title, ' font-weight="700" font-size="15"'))
    const longest = Math.max(...Object.values(figures).map(({ millis = 0 }) => millis))
    for (const [name, { millis, outcome }] of Object.entries(figures)) {
      y = Math.round(y + lineHeight)
      const { label, isPeer } = contestants[name]
      const length = outcome ? 0 : Math.max(1, Math.round((longestBar * millis) / longest))
      const paint = name === "floor" ? `fill="none" stroke="${theirs}"` : `fill="${isPeer ? theirs : ours}"`
      parts.push(
        text(labelWidth - 10, y, label, ' text-anchor="end"'),
        `<rect x="${labelWidth}" y="${y - 12}" width="${length}" height="15" rx="2" ${paint}/>`,
        text(labelWidth + length + 8, y, outcome ?? duration(millis))
      )
    }
  }
  const height = y + 12
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img" font-family="system-ui, sans-serif" font-size="14" fill="${ink}">
<title>The median times of keyflow and its peers on the same work</title>
${parts.join("\n")}
</svg>
`
}
