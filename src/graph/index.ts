// What the faces need of a flow's graph. It imports no package, so that the inspector's bundle can use it too.
export type { Block, Labels, NodeStep, Step, Values } from "./graph.ts"
export { armName } from "./id.ts"
export { blocksOf, canPause, nodesIn, placesIn } from "./traverse.ts"
export { addUsage, noUsage } from "./usage.ts"
