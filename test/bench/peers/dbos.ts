// After DBOS's README: a registered workflow, called directly, with `runStep` for each step.
import { DBOS } from "@dbos-inc/dbos-sdk"

export async function open({ size, location }) {
  async function chain({ n }) {
    for (let index = 0; index < size; index++) n = await DBOS.runStep(async () => n + 1, { name: `n${index}` })
    return { n }
  }
  const run = DBOS.registerWorkflow(chain)
  DBOS.setConfig({ name: "bench", systemDatabaseUrl: location, enableOTLP: false, logLevel: "error" })
  await DBOS.launch()
  return { run: (input) => run(input) }
}
