// Event, condition, action: a reading that is too warm raises an alert, once, however often it is delivered.
// `keyflow serve` does the same for a module that exports the flow and the trigger.
import { Schema as S } from "effect"
import { flow, openEngine } from "keyflow"
import { memory } from "keyflow/memory"
import { onEvent, startTriggers } from "keyflow/server"

const alert = flow("alert", { input: { fridge: S.String, celsius: S.Finite } })
  .node("callOut", {
    reads: ["fridge", "celsius"],
    run: ({ fridge, celsius }) => console.log(`Check the ${fridge} fridge: ${celsius} °C`)
  })
  .output()

const tooWarm = onEvent("fridge.measured", {
  data: S.Struct({ fridge: S.String, celsius: S.Finite }),
  when: ({ celsius }) => celsius > 8,
  start: alert,
  input: (reading) => reading
})

const engine = await openEngine({ flows: [alert], store: memory() })
const triggers = await startTriggers({ engine, triggers: [tooWarm] })

for (const event of [
  { id: "reading-1", data: { fridge: "dairy", celsius: 4 } },
  { id: "reading-2", data: { fridge: "fish", celsius: 11 } },
  // The sender saw no reply, and tries again.
  { id: "reading-2", data: { fridge: "fish", celsius: 11 } }
]) {
  const { started } = await triggers.send({ name: "fridge.measured", ...event })
  await Promise.all(started.map((id) => engine.settled(id)))
  console.log(`After ${event.id}: ${(await engine.list()).length} alert(s)`)
}

await triggers.close()
await engine.close()
