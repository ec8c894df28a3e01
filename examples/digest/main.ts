// Summarizes Markdown and text files: npm start -- notes/ article.md
import { relative, resolve } from "node:path"
import { Layer } from "effect"
import { runPromise } from "keyflow"
import { isModelSet, modelFromEnv } from "keyflow/ai"
import { telemetry } from "keyflow/otel"
import { printable, progress } from "keyflow/progress"
import { digest } from "./flow.ts"
import { toTerminal } from "./render.ts"

const modelHint = "To have a model write the summaries, set OPENAI_BASE_URL, OPENAI_API_KEY and KEYFLOW_MODEL."

const usage = `Usage: npm start -- [file or folder]...
Summarizes Markdown and text files into .keyflow/digest.md. By default, keyflow's own README and docs.
${modelHint}`

const given = process.argv.slice(2)
if (given.includes("--help") || given.includes("-h")) {
  console.log(usage)
  process.exit()
}

// npm runs a script in the project's folder, and tells where its user stands.
const userFolder = (process.env["npm_lifecycle_event"] === "start" && process.env["INIT_CWD"]) || "."
const paths =
  given.length > 0
    ? given.map((path) => (resolve(userFolder) === resolve() ? path : resolve(userFolder, path)))
    : ["README.md", "docs"].map((path) => relative(".", resolve(import.meta.dirname, "../..", path)) || ".")

try {
  const services = Layer.merge(modelFromEnv, telemetry())
  const result = await runPromise(digest, { paths }, { onEvent: progress(), services })
  console.log(`\n${toTerminal(result)}\n\nSaved as ${result.savedAs}`)
  if (!isModelSet()) console.log(modelHint)
  if (result.entries.length === 0) process.exitCode = 1
} catch (error) {
  console.error(printable(error instanceof Error ? error.message : String(error)))
  process.exitCode = 1
}
