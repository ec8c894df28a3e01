import * as ClusterSchema from "effect/cluster/ClusterSchema"
import * as Entity from "effect/cluster/Entity"
import * as EntityId from "effect/cluster/EntityId"
import { Sharding } from "effect/cluster/Sharding"
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import * as Rpc from "effect/rpc/Rpc"
import type * as Scope from "effect/Scope"
import type { Placement } from "../engine/placement.ts"

/** An entity for each run. Its one message has no payload: whoever can reach a runner can only make it look. */
const Run = Entity.make("KeyflowRun", [Rpc.make("Look")]).annotate(ClusterSchema.ClientTracingEnabled, false)

// A runner that is told of one run finds all that are due, so at a high rate most messages would add only cost.
const mostMessages = 20
const perMillis = 100

/** Places each run on the runner that holds its shard. */
export const placementBy = Effect.fnUntraced(function* (
  runsNodes: boolean
): Effect.fn.Return<Omit<Placement, "leave">, never, Sharding | Scope.Scope> {
  const sharding = yield* Sharding
  const listeners = new Set<() => void>()
  const look = Effect.sync(() => listeners.forEach((hear) => hear()))
  yield* sharding.registerEntity(Run, Effect.succeed(Run.of({ Look: () => look })))

  const clientOf = yield* Run.client
  const send = yield* FiberSet.makeRuntime()
  let [sent, since] = [0, 0]
  return {
    runsNodes,
    isHere: (id) => sharding.hasShardId(sharding.getShardId(EntityId.make(id), "default")),
    tell: (id) => {
      if (performance.now() - since > perMillis) [sent, since] = [0, performance.now()]
      if (sent++ >= mostMessages) return
      send(Effect.ignoreCause(Effect.timeout(clientOf(id).Look(undefined, { discard: true }), perMillis * 2)))
    },
    listen: (hear) =>
      Effect.acquireRelease(
        Effect.sync(() => void listeners.add(hear)),
        () => Effect.sync(() => listeners.delete(hear))
      )
  }
})
