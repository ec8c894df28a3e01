import { Schema as S } from "effect"
import { describe, expect, it } from "vitest"
import { approval, flow, node } from "../../src/index.ts"
import { noting, started } from "./waits-support.ts"

const input = { two: S.Array(S.Number) }
const Answers = S.Array(S.String)

// Each container gives the builder and the keys that hold the answers from inside it, in order. They are passed up
// level by level, so an answer that strays shows in the output.
const containers = {
  subflow: {
    places: ["c/"],
    add: (builder, body, name) => [builder.node(body(flow("c", { input }), `${name}s`).output(`${name}s`)), `${name}s`]
  },
  branch: {
    places: ["c/taken/"],
    add: (builder, body, name) => [
      builder.branch("c", { choose: () => "taken", arms: { taken: (arm) => body(arm, `${name}b`) } }),
      `${name}b`
    ]
  },
  parallel: {
    places: ["c/left/", "c/right/"],
    add: (builder, body, name) => [
      builder.parallel("c", { arms: { left: (arm) => body(arm, `${name}l`), right: (arm) => body(arm, `${name}r`) } }),
      `${name}l`,
      `${name}r`
    ]
  },
  map: {
    places: ["c[0]/", "c[1]/"],
    add: (builder, body, name) => [
      builder.map("c", {
        over: "two",
        as: `${name}Item`,
        body: (each) => body(each, `${name}m`),
        collect: { [`${name}All`]: `${name}m` }
      }),
      `${name}All`
    ]
  },
  loop: {
    places: ["c[0]/", "c[1]/"],
    add: (builder, body, name) => {
      const [own, all, done] = [`${name}o`, `${name}All`, `${name}Done`]
      const tally = node("tally", {
        reads: { own: Answers, all: S.optional(Answers) },
        writes: { all: Answers, done: S.Boolean },
        run: (values) => ({ all: [...(values.all ?? []), ...values.own], done: values.all !== undefined })
      }).with({ reads: { own, all }, writes: { all, done } })
      const options = { max: 2, onLimit: "fail", until: done, carry: { [all]: Answers } }
      return [builder.loop("c", { ...options, body: (round) => body(round, own).node(tally) }), all]
    }
  }
}

const question = {
  add: (builder, _, name) => [builder.node(approval("ask", { writes: { [`${name}a`]: S.String } })), `${name}a`]
}

const block =
  ([kind, ...inner], log) =>
  (builder, name) => {
    const before = builder.node(noting("before", log))
    const [built, ...reads] = (containers[kind] ?? question).add(before, block(inner, log), name)
    return built.node("after", {
      reads,
      writes: { [name]: Answers },
      run: (values, step) => {
        log.push(step.path)
        return { [name]: reads.map((key) => values[key]).flat(2) }
      }
    })
  }

/** The path prefixes of the blocks at the bottom of a nesting. */
const placesOf = (nesting) =>
  nesting.reduce((outer, kind) => outer.flatMap((at) => containers[kind].places.map((place) => at + place)), [""])

const nestings = (depth) =>
  depth === 0 ? [[]] : nestings(depth - 1).flatMap((outer) => Object.keys(containers).map((kind) => [...outer, kind]))

describe.each([
  ["one engine", false],
  ["a restart before each answer", true]
])("with %s", (_, restarts) => {
  const all = [0, 1, 2, 3].flatMap(nestings).map((nesting) => [["flow", ...nesting].join(" > "), nesting])

  it.each(all)("a wait in %s is answered alone, wakes its parents and repeats nothing", async (__, nesting) => {
    const log = []
    const host = await started(block(nesting, log)(flow("nest", { input }), "got").output("got"), { two: [0, 1] })
    const expected = placesOf(nesting).map((place) => `${place}ask`)
    let open = await host.waits()
    expect(open).toHaveLength(2 ** nesting.filter((kind) => kind === "map" || kind === "parallel").length)

    for (let answered = 0; answered < expected.length; answered++) {
      if (restarts) await host.restart()
      // The last goes first, so the order of the output cannot come from the order of the answers.
      const { path, answer } = (await host.settled()).waits.find((wait) => wait.path === open.at(-1))
      const after = path.replace(/ask$/, "after")
      expect(log).not.toContain(after)
      await host.answer(path, { [answer.required[0]]: path })
      const others = open.slice(0, -1)
      open = await host.waits()
      expect(open).toEqual(expect.arrayContaining(others))
      expect(open).not.toContain(path)
      expect(log).toContain(after)
    }

    expect(await host.settled()).toMatchObject({ status: "completed", output: { got: expected }, waits: [] })
    const blocks = [0, ...nesting.map((___, at) => at + 1)].flatMap((depth) => placesOf(nesting.slice(0, depth)))
    expect(log.toSorted()).toEqual(blocks.flatMap((place) => [`${place}after`, `${place}before`]).toSorted())
  })
})
