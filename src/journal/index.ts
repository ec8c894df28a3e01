// What the faces need of paths and entries. It imports no package, so that the inspector's bundle can use it too.
export type { Recorded } from "./entries.ts"
export {
  armPath,
  indexPath,
  isPattern,
  isWithin,
  parsePath,
  pathFrom,
  patternOf,
  prefixIn,
  printPath,
  programStepPath,
  sidePath,
  splitLast,
  stepOfWait,
  stepPath,
  withoutIndices
} from "./path.ts"
