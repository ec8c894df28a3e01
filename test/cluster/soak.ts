// The long form of chaos.test.ts: npm run example -- test/cluster/soak.ts [first seed] [flows] [rounds]
import { startPostgres } from "../support/postgres.ts"
import { chaos } from "./support/chaos.ts"

const [seed = 1, flows = 900, rounds = 6] = process.argv.slice(2).map(Number)
await using server = await startPostgres()
console.log(await chaos(server, { seed, flows, rounds }))
