// Types that steer the compiler's inference and accept whatever they would accept without it.

/**
 * `options: Shape & Capture<Options>` infers the exact type of the argument as `Options`, and then checks it
 * against `Shape` alone, so a misspelt option is still an excess property.
 *
 * The compiler checks a call twice, first without its callbacks. `Options` is `unknown` in that first pass and
 * in a call that it refused, so a rule that needs `Options` must hold for `unknown`.
 */
export type Capture<Options> = Infer<Options, Options>

/**
 * Infers `Parameter` from its place in `Pattern`, and accepts anything. Keys are inferred this way because a
 * parameter constrained to the names in the context makes the compiler try each rule on every one of them.
 */
export type Infer<Parameter, Pattern> = [never] extends [Parameter] ? unknown : Pattern

/** Any string. The template is there only because it makes a literal keep its type. */
export type Name = (string & {}) | `${string}\n`

/** Any string, with `Names` offered as completions. */
export type Offer<Names> = Names | Name

/** An option's type, or `never` if it was not given. */
export type Given<Options, Option> = Option extends keyof Options ? Exclude<Options[Option], undefined> : never

export type ResultOf<Callback> = Callback extends (...input: never) => infer Result ? Result : never

/** Keeps the place where a result is used from steering the call that makes it. */
export type Settled<Result> = Result extends infer Same ? Same : never
