// The random kills, for as long as you like: node test/crash/soak.ts --rounds 50 --seed 7000 --postgres
import { randomInt } from "node:crypto"
import { parseArgs } from "node:util"
import { startPostgres } from "../support/postgres.ts"
import { placeStoresOn } from "./support/place.ts"
import { killAtRandom } from "./support/random-kills.ts"

const defaults = { seed: randomInt(1e9), rounds: 10, flows: 100, kills: 20, processes: 2 }
const {
  values: { postgres, ...values }
} = parseArgs({
  options: {
    postgres: { type: "boolean" },
    ...Object.fromEntries(
      Object.entries(defaults).map(([name, number]) => [name, { type: "string", default: String(number) }])
    )
  }
})
const { rounds, seed, ...size }: any = Object.fromEntries(
  Object.entries(values).map(([name, text]) => {
    if (!/^\d+$/.test(text)) throw new Error(`--${name} must be a whole number.`)
    return [name, Number(text)]
  })
)

await using server = postgres ? await startPostgres() : undefined
if (server) placeStoresOn(server.url)

for (let round = 0; round < rounds; round++) {
  const first = seed + round * size.flows
  process.stdout.write(`seed ${first}: `)
  console.log(JSON.stringify(await killAtRandom({ seed: first, ...size })))
}
