import * as Argument from "effect/cli/Argument"
import * as Flag from "effect/cli/Flag"
import * as Option from "effect/Option"

export const optionalText = (name: string, placeholder: string, description: string): Flag.Flag<string | undefined> =>
  Flag.String(name).pipe(
    Flag.withMetavar(placeholder),
    Flag.withDescription(description),
    Flag.optional,
    Flag.map(Option.getOrUndefined)
  )

export const moduleArgument: Argument.Argument<string> = Argument.String("module").pipe(
  Argument.withDescription("A .ts or .js file that exports flows and, if they need any, a `services` Layer")
)

export const flowFlag: Flag.Flag<string | undefined> = optionalText(
  "flow",
  "ID",
  "Which flow, if the module exports several"
)

export const jsonFlag: Flag.Flag<boolean> = Flag.Boolean("json").pipe(
  Flag.withDescription("Print one JSON value, and nothing else, on standard output"),
  Flag.withDefault(false)
)
