// Asks two suppliers at once. Both arms write `offer`, so `partition` files each under its arm's name.
import { setTimeout as sleep } from "node:timers/promises"
import { Schema as S } from "effect"
import { flow, node, runPromise } from "keyflow"
import { progress } from "keyflow/progress"

const Offer = S.Struct({ inStock: S.Int, cents: S.Int })
type Offer = typeof Offer.Type

/** A supplier's catalogue, behind a delay where its API would be. */
const askSupplier = (catalogue: Record<string, Offer>, latency: number) =>
  node("ask", {
    reads: { sku: S.String },
    writes: { offer: S.optional(Offer) },
    timeout: "5 seconds",
    run: async ({ sku }, step) => {
      await sleep(latency, undefined, { signal: step.signal })
      return { offer: new Map(Object.entries(catalogue)).get(sku) }
    }
  })

const north = askSupplier({ bolt: { inStock: 500, cents: 12 }, hinge: { inStock: 40, cents: 310 } }, 120)
const south = askSupplier({ bolt: { inStock: 80, cents: 9 } }, 60)

const stock = flow("stock", { input: { sku: S.String, quantity: S.Int.check(S.isGreaterThan(0)) } })
  .parallel("suppliers", {
    arms: { north: (arm) => arm.node(north), south: (arm) => arm.node(south) },
    partition: ["offer"]
  })
  .node("cheapest", {
    // `offer` is { north?: Offer, south?: Offer } here.
    reads: ["offer", "quantity"],
    writes: { order: S.optional(S.Struct({ supplier: S.String, cents: S.Int })) },
    run: ({ offer, quantity }) => ({
      order: Object.entries(offer)
        .filter(([, { inStock }]) => inStock >= quantity)
        .map(([supplier, { cents }]) => ({ supplier, cents: cents * quantity }))
        .toSorted((a, b) => a.cents - b.cents)[0]
    })
  })
  .output("offer", "order?")

for (const [sku, quantity] of [
  ["bolt", 50],
  ["bolt", 200],
  ["hinge", 100]
] as const) {
  const { order } = await runPromise(stock, { sku, quantity }, { onEvent: progress() })
  const answer = order ? `${order.supplier}, for $${(order.cents / 100).toFixed(2)}` : "no supplier has enough"
  console.log(`${quantity} × ${sku}: ${answer}\n`)
}
