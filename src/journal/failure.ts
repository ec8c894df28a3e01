import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { BrokenContract } from "../graph/broken-contract.ts"
import type { ErrorInfo } from "../graph/error-info.ts"
import * as Errors from "./errors.ts"
import type { Reported } from "./events.ts"

/** The interpreter's error channel. A user's error passes through unchanged, so its path travels beside it. */
export class Failure {
  readonly path: string
  readonly error: unknown

  constructor(path: string, error: unknown) {
    this.path = path
    this.error = error
  }
}

export const failureOf = (error: Errors.FlowError): Failure => new Failure(error.path, error)

/** The error for an argument or an option that a caller gave. */
export const invalid = (field: string, message: string): Errors.InvalidInput =>
  new Errors.InvalidInput({ path: "", field, message })

export const cancelled = (cause: unknown): Failure =>
  failureOf(new Errors.Cancelled({ path: "", cause, message: "The run was cancelled." }))

const textOf = (error: unknown, property: string): string | undefined => {
  const value = Predicate.hasProperty(error, property) ? error[property] : undefined
  return typeof value === "string" && value !== "" ? value : undefined
}

export const tagOf = (error: unknown): string => textOf(error, "_tag") ?? textOf(error, "name") ?? "Error"

const mostFields = 50
const longestName = 100

/** An error's text, numbers and booleans. Its nested objects can hold a whole request, credentials and all. */
export const plainFields = (error: object): Record<string, unknown> => {
  if (ArrayBuffer.isView(error)) return { bytes: error.byteLength }
  if (Array.isArray(error)) return { items: error.length }
  const isPlain = (key: string): boolean =>
    key !== "_tag" &&
    key.length <= longestName &&
    ["string", "number", "boolean"].includes(typeof Reflect.get(error, key))
  const keys = Object.keys(error).values().filter(isPlain).take(mostFields)
  return Object.fromEntries(keys.map((key) => [key, Reflect.get(error, key)]))
}

const messageOf = (error: unknown): string => {
  if (typeof error !== "object" || error === null) return String(error)
  const message = textOf(error, "message")
  if (message !== undefined) return message
  const fields = plainFields(error)
  return Object.keys(fields).length === 0 ? tagOf(error) : `${tagOf(error)} ${JSON.stringify(fields)}`
}

/** Any error as plain data. `path` is used if the error has none of keyflow's. */
export const describeError = (error: unknown, path = ""): ErrorInfo => ({
  _tag: tagOf(error),
  message: messageOf(error),
  path: isFlowError(error) ? error.path : path
})

/** keyflow's own errors, by tag. */
export const flowErrors: ReadonlyMap<string, Function> = new Map(
  Object.entries(Errors).filter(([, value]) => value.prototype instanceof Error)
)

export const isFlowError = (error: unknown): error is Errors.FlowError => {
  const kind = flowErrors.get(tagOf(error))
  return kind !== undefined && error instanceof kind
}

/** What user code threw, as a failure. `where` names the callback, when it was not the node's `run`. */
export const thrown = (path: string, cause: unknown, where?: string): Failure =>
  cause instanceof Failure
    ? cause
    : failureOf(
        cause instanceof Errors.BudgetExceeded && cause.path === path
          ? cause
          : new Errors.NodeFailed({
              path,
              cause,
              message: `"${path}" failed${where === undefined ? "" : ` in ${where}`}: ${messageOf(cause)}`
            })
      )

// Words that come from user code may quote values, so a summary leaves them out.
const summaryOf = ({ path, error }: Failure): string => {
  if (!isFlowError(error)) return `"${path}" failed with ${tagOf(error)}.`
  if (error._tag === "NodeFailed") return `"${path}" threw ${tagOf(error.cause)}.`
  if (error._tag === "InvalidWrite" && error.complaint !== undefined) return `"${path}" did not pass validate.`
  if (error._tag === "InvalidWrite") return `"${path}" gave an invalid ${error.key ? `"${error.key}"` : "result"}.`
  if (error._tag === "InvalidRead") return `"${path}" cannot read "${error.key}".`
  if (error._tag === "InvalidInput") return `The input "${error.field}" is invalid.`
  if (error._tag === "RollbackFailed") return `Not undone: ${error.notUndone.map((each) => each.path).join(", ")}.`
  return error.message
}

export const report = (failure: Failure): Reported => ({
  error: describeError(failure.error, failure.path),
  summary: summaryOf(failure)
})

/** What an error says of itself, such as `retryAfter`, whether it was thrown or typed. */
export const traitOf = (error: unknown, name: string): unknown => {
  const own = error instanceof Errors.NodeFailed ? error.cause : error
  return Predicate.hasProperty(own, name) ? own[name] : undefined
}

export const isPermanent = (error: unknown): boolean =>
  (Predicate.hasProperty(error, "permanent") && error.permanent === true) ||
  (error instanceof Errors.NodeFailed && isPermanent(error.cause))

/** Whether a fallback or a skip may apply. Going on would hide a failed undoing, or spend past a budget. */
export const isRecoverable = (error: unknown): boolean =>
  !(error instanceof Errors.RollbackFailed || error instanceof Errors.BudgetExceeded)

/** Whether a step, item or arm may be left out. A fault of set-up would leave out every one, and look like success. */
export const isSkippable = (error: unknown): boolean =>
  isRecoverable(error) && traitOf(error, "setup") !== true && !(error instanceof BrokenContract) && !lacksService(error)

// Effect gives this defect no class or tag.
const lacksService = (error: unknown): boolean =>
  error instanceof Errors.NodeFailed && (textOf(error.cause, "message")?.startsWith("Service not found") ?? false)

export const crashedAt = (error: unknown, path: string): boolean =>
  error instanceof Errors.Crashed && error.path === path

/** A thrown error answers to `NodeFailed` and to its own tag or name. */
export const hasTag = (error: unknown, tags: ReadonlyArray<string>): boolean =>
  tags.includes(tagOf(error)) || (error instanceof Errors.NodeFailed && hasTag(error.cause, tags))

/** Runs code that throws a `Failure`, at once. Anything else that it throws is a fault in keyflow. */
export const caught = <A>(compute: () => A): Effect.Effect<A, Failure> => {
  try {
    return Effect.succeed(compute())
  } catch (error) {
    return error instanceof Failure ? Effect.fail(error) : Effect.die(error)
  }
}

/** The same, when the Effect is run. */
export const catching = <A>(compute: () => A): Effect.Effect<A, Failure> => Effect.suspend(() => caught(compute))

/** How a user's Effect went wrong: its own error passes unchanged, and anything else counts as a throw. */
export const failureFrom = (cause: Cause.Cause<unknown>, path: string): Failure => {
  const error = Cause.squash(cause)
  return Cause.hasFails(cause) && !(error instanceof Failure) ? new Failure(path, error) : thrown(path, error)
}

/** The failure in a cause; undefined if it was only interrupted. */
export const failureIn = (cause: Cause.Cause<Failure>, path: string): Failure | undefined => {
  if (Cause.hasInterruptsOnly(cause)) return undefined
  const error = Cause.squash(cause)
  return error instanceof Failure ? error : thrown(path, error)
}
