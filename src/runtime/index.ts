// What the command line needs to run the flows of a module that it knows nothing of.
export { isFlow, isNode } from "../builder/values.ts"
export { describeError, invalid, isFlowError } from "../journal/failure.ts"
export { showValues } from "../values/index.ts"
export { decodeInput } from "./input.ts"
export { holdsSecret } from "./secrets.ts"
