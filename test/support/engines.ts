import { onTestFinished } from "vitest"
import { openEngine } from "../../src/index.ts"
import { memory } from "../../src/stores/memory.ts"

/** Opens engines on one store, each of which is closed when the test ends. `restart` closes the last one first. */
export const engines = (store = memory()) => {
  let last
  const open = async (flows, options = {}) => {
    const engine = await openEngine({ flows: [flows].flat(), store, ...options })
    onTestFinished(() => engine.close())
    return (last = engine)
  }
  const restart = async (flows, options) => {
    await last?.close()
    return open(flows, options)
  }
  return { open, restart }
}

export const toRest = async (engine, flow, input = {}, options) =>
  engine.settled(await engine.start(flow, input, options))

export const answered = async (engine, id, wait, value = { ok: true }) => {
  await engine.answer(id, wait, value)
  return engine.settled(id)
}
