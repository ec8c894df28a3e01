/** What every compiled case starts with. It is one line, so a case's own lines are easy to count. */
export const prelude = [
  `import * as Effect from "effect/Effect"`,
  `import * as S from "effect/Schema"`,
  `import { approval, flow, node, signal, sleep, type AnswerOf, type AnswerRecord, type Durable, type ErrorInfo, type ItemFailure, type Runnable } from "keyflow"`,
  `const Order = S.Union([S.Struct({ status: S.Literal("paid"), at: S.Number }), S.Struct({ status: S.Literal("open") })])`,
  `const input = { text: S.String, size: S.Number, flag: S.Boolean, kind: S.Literals(["news", "blog"]), links: S.Array(S.String), note: S.optional(S.String), order: Order }`,
  `const start = flow("f", { input })`,
  `const count = node("count", { reads: { text: S.String }, writes: { words: S.Number }, run: ({ text }) => ({ words: text.length }) })`,
  `const tidy = node("tidy", { reads: { text: S.String }, writes: { text: S.String }, run: ({ text }) => ({ text }) })`,
  `const judge = node("judge", { writes: { done: S.Boolean }, run: () => ({ done: true }) })`,
  `const report = node("report", { reads: { words: S.Number }, run: () => {} })`
].join("; ")
