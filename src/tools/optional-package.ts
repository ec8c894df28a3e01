import * as Predicate from "effect/Predicate"
import { messageOf, ToolNotSet } from "./errors.ts"

/** Imports an optional peer dependency, or says how to install it. */
export const optionalPackage = <Module>(name: string, load: () => Promise<Module>): Promise<Module> =>
  load().catch((error: unknown) => {
    const missing = Predicate.hasProperty(error, "code") && error.code === "ERR_MODULE_NOT_FOUND"
    if (!missing || !messageOf(error).includes(`'${name}'`)) throw error
    throw new ToolNotSet({ message: `This node needs the package "${name}". Install it: npm install ${name}` })
  })
