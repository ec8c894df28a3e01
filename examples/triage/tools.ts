import { readFile } from "node:fs/promises"
import { join } from "node:path"
import { Schema as S } from "effect"
import { node } from "keyflow"
import { payOnce } from "./payments.ts"

const Order = S.Struct({ id: S.String, item: S.String, cents: S.Int, status: S.Literals(["shipped", "delivered"]) })
const Orders = S.fromJsonString(S.Array(S.Struct({ ...Order.fields, customerId: S.String })))

/** Another customer's order gets the same answer as one that does not exist. */
const orderOf = async (customerId: string, orderId: string): Promise<typeof Order.Type> => {
  const text = new TextDecoder().decode(await readFile(join(import.meta.dirname, "orders.json")))
  const order = S.decodeSync(Orders)(text).find((each) => each.id === orderId && each.customerId === customerId)
  if (order === undefined) throw new Error(`This customer has no order ${orderId}.`)
  return order
}

export const lookUpOrder = node("lookUpOrder", {
  description: "Finds one of the customer's orders by its id, such as A-1001",
  reads: { customerId: S.String, orderId: S.String },
  writes: { order: Order },
  run: async ({ customerId, orderId }) => ({ order: await orderOf(customerId, orderId) })
})

export const refund = node("refund", {
  description: "Refunds an order, in full or in part. An order can be refunded once",
  reads: { customerId: S.String, orderId: S.String, cents: S.Int.check(S.isGreaterThan(0)), reason: S.String },
  writes: { refundedCents: S.Int },
  confirm: true,
  run: async ({ customerId, orderId, cents, reason }, step) => {
    const order = await orderOf(customerId, orderId)
    if (cents > order.cents) throw new Error(`The order cost only ${order.cents} cents.`)
    await payOnce({ orderId: order.id, cents, reason, key: step.idempotencyKey })
    return { refundedCents: cents }
  }
})
