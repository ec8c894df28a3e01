import * as S from "effect/Schema"
import { beforeAll, expect, it } from "vitest"
import { compileFunction } from "node:vm"
import { fits } from "../../src/graph/check/fits.ts"
import { compile } from "../builder/types/compile.ts"

// Each is both JavaScript and TypeScript. Between any two of these, the checker knows as much as the compiler.
const plain = [
  "S.String", "S.NonEmptyString", "S.Number", "S.Int", "S.FiniteFromString", "S.Boolean", "S.BigInt", "S.Null",
  "S.Undefined", "S.Unknown", "S.Never", "S.Date", "S.DateFromString", 'S.Literal("a")', "S.Literal(1)",
  'S.Literals(["a", "b"])', "S.Literals([true, false])", "S.NullOr(S.String)", "S.Union([S.String, S.Number])",
  "S.Array(S.String)", "S.Array(S.Number)", "S.NonEmptyArray(S.String)", "S.Tuple([S.String, S.Number])",
  "S.Tuple([S.String])", "S.Array(S.Union([S.String, S.Number]))", "S.Struct({ a: S.String })", "S.Struct({ a: S.Number })",
  "S.Struct({ a: S.String, b: S.Number })", "S.Struct({ a: S.String, b: S.optional(S.Number) })",
  "S.Struct({ a: S.Struct({ b: S.Array(S.Date) }) })", "S.Struct({ a: S.Struct({ b: S.Array(S.String) }) })",
  'S.Struct({ a: S.Literals(["x", "y"]) })', 'S.Union([S.Struct({ a: S.Literal("x") }), S.Struct({ a: S.Literal("y") })])',
  "S.suspend(() => S.String)"
] // prettier-ignore

// With these it may accept more, but never less.
const subtle = [
  "S.Any", "S.Json", "S.Void", "S.ObjectKeyword", "S.Struct({})", "S.Struct({ length: S.Number })",
  "S.Struct({ a: S.optionalKey(S.String) })", "S.Record(S.String, S.String)", "S.Record(S.String, S.Unknown)",
  "S.Record(S.Number, S.String)", "S.Record(S.String, S.Any)", "S.mutable(S.Array(S.String))",
  "S.Tuple([S.String, S.optionalKey(S.Number)])", "S.TupleWithRest(S.Tuple([S.String]), [S.Number, S.String])",
  'S.String.pipe(S.brand("Id"))', 'S.String.pipe(S.refine((text) => text === "a"))',
  'S.Unknown.pipe(S.refine((value) => typeof value === "number"))', "S.NullOr(S.String).pipe(S.refine((text) => text !== null))",
  'S.TemplateLiteral(["a", S.String])', 'S.TemplateLiteral([S.Literals(["a", "b"])])', "S.Option(S.String)", "S.Option(S.Number)",
  "S.ReadonlyMap(S.String, S.Number)", "S.ReadonlySet(S.String)", "S.Redacted(S.String)", "S.URL", "S.Uint8Array",
  "S.Duration", "S.instanceOf(Date)"
] // prettier-ignore

const all = [...plain, ...subtle]
const astOf = (source: string) => compileFunction(`return ${source}`, ["S"])(S).ast
const pairs = all.flatMap((from, i) => all.map((to, j) => ({ from, to, i, j, fit: fits(astOf(from), astOf(to)) })))

let refused: Set<number>

beforeAll(async () => {
  const head = `import * as S from "effect/Schema"; ${all.map((source, i) => `const s${i} = ${source};`).join(" ")}`
  const lines = pairs.map(({ i, j }) => `;(from: typeof s${i}.Type): typeof s${j}.Type => from`)
  const { table = [] } = await compile({ table: [head, ...lines].join("\n") })
  expect(table.filter(({ line }) => line === 1)).toEqual([])
  refused = new Set(table.map(({ line }) => line - 2))
})

it("refuses no pair that the compiler accepts, but for a branded string read as an object", () => {
  // A brand makes a string an object to the compiler. Such a read would fail on every value.
  expect(pairs.filter(({ fit }, index) => !fit && !refused.has(index))).toMatchObject([
    { from: 'S.String.pipe(S.brand("Id"))', to: "S.ObjectKeyword" },
    { from: 'S.String.pipe(S.brand("Id"))', to: "S.Record(S.String, S.Any)" }
  ])
})

it("refuses every pair of plain types that the compiler refuses", () => {
  const missed = pairs.filter(({ fit, i, j }, index) => fit && refused.has(index) && Math.max(i, j) < plain.length)
  expect(missed).toEqual([])
})

it("looks inside built-in declarations and classes", () => {
  class Person extends S.Class<Person>("Person")({ name: S.String }) {}
  expect(fits(S.Option(S.String).ast, S.Option(S.Number).ast)).toBe(false)
  expect(fits(S.Option(S.String).ast, S.String.ast)).toBe(false)
  expect(fits(S.String.ast, S.Redacted(S.String).ast)).toBe(false)
  expect(fits(Person.ast, S.Struct({ name: S.String }).ast)).toBe(true)
  expect(fits(Person.ast, S.Struct({ name: S.Number }).ast)).toBe(false)
  expect(fits(S.String.ast, Person.ast)).toBe(false)
})

it("compares recursive types, also when each level is a fresh schema", () => {
  const tree = (leaf: S.Top): S.Top => {
    const self: S.Top = S.Struct({ leaf, children: S.Array(S.suspend(() => self)) })
    return self
  }
  const fresh = (leaf: S.Top): S.Top => S.Struct({ leaf, children: S.Array(S.suspend(() => fresh(leaf))) })
  for (const make of [tree, fresh]) {
    expect(fits(make(S.Literal("a")).ast, make(S.String).ast)).toBe(true)
    expect(fits(make(S.Number).ast, make(S.String).ast)).toBe(false)
  }
})
