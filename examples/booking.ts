// A saga: when a later step fails, each booking that was made is cancelled, latest first.
import { Schema as S } from "effect"
import { flow, node, NodeFailed, runPromise } from "keyflow"
import { progress } from "keyflow/progress"

/** Stands for the providers' systems, which file each booking under the caller's idempotency key. */
const bookings = new Map<string, string>()

const book = (what: string) =>
  node("book", {
    reads: { city: S.String },
    writes: { booking: S.String },
    retry: { times: 2 },
    run: ({ city }, step) => {
      const booking = `${what} for ${city}`
      // A retry has the same key, so it cannot book twice.
      bookings.set(step.idempotencyKey, booking)
      console.log(`Booked: ${booking}`)
      return { booking }
    },
    // `writes` is undefined if the outcome is unknown, as after a timeout. The key finds the booking even then.
    compensate: (_input, _writes, step) => {
      const booking = bookings.get(step.undoes)
      if (bookings.delete(step.undoes)) console.log(`Cancelled: ${booking}`)
    }
  })

const trip = flow("trip", { input: { city: S.String, credit: S.Number } })
  .node(book("flight").with({ id: "bookFlight", writes: { booking: "flight" } }))
  .node(book("hotel").with({ id: "bookHotel", writes: { booking: "hotel" } }))
  .node("charge", {
    reads: ["credit"],
    writes: { paid: S.Number },
    run: ({ credit }) => {
      const price = 640
      if (credit < price) throw new Error("The card was declined")
      return { paid: price }
    }
  })
  .output("flight", "hotel", "paid")

for (const input of [
  { city: "Lisbon", credit: 1000 },
  { city: "Oslo", credit: 100 }
]) {
  try {
    const { paid } = await runPromise(trip, input, { onEvent: progress() })
    console.log(`${input.city} is paid: $${paid}\n`)
  } catch (error) {
    if (!(error instanceof NodeFailed)) throw error
    console.log(`${input.city} is off. ${error.message}\n`)
  }
}
console.log(`Bookings that stand: ${[...bookings.values()].join(", ")}`)
