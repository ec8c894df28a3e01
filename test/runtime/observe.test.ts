import { inspect } from "node:util"
import { Effect, Layer, Logger, Option, Redacted, Schema as S, Tracer } from "effect"
import { describe, expect, it } from "vitest"
import { flow, runPromise } from "../../src/index.ts"
import { boom, observed, turn } from "../support/running.ts"

const secretive = flow("secretive", { input: { words: S.Array(S.String), token: S.Redacted(S.String) } })
  .map("each", {
    over: "words",
    as: "word",
    collect: { copies: "copy" },
    body: (each) =>
      each.node("copy", {
        reads: ["word", "token"],
        writes: { copy: S.String },
        retry: { times: 1, delay: 0 },
        run: ({ word }, step) => (step.attempt === 1 ? boom(`bad ${word}`) : (step.emit("half"), { copy: word }))
      })
  })
  .node("last", { reads: ["copies"], run: ({ copies }) => boom(`bad ${copies[0]}`) })
  .output()
const input = { words: ["tangerine"], token: Redacted.make("hunter2") }

describe("events", () => {
  it("tell the whole run in order", async () => {
    const { events } = await observed(secretive, input, { runId: "r" })
    expect(events.map((event) => `${event.type} ${event.path ?? ""}`.trim())).toEqual([
      "run.started",
      "node.started each",
      "node.started each[0]/copy",
      "attempt.started each[0]/copy",
      "attempt.failed each[0]/copy",
      "attempt.started each[0]/copy",
      "chunk each[0]/copy",
      "node.completed each[0]/copy",
      "node.completed each",
      "node.started last",
      "attempt.started last",
      "attempt.failed last",
      "node.failed last",
      "run.failed"
    ])
    expect(events[2]).toMatchObject({ runId: "r", flow: "secretive", parent: "each", kind: "node" })
    expect(events[6]).toMatchObject({ attempt: 2, chunk: "half" })
    expect(events.at(-1).summary).toBe('"last" threw Error.')
  })

  it("carry fingerprints that match within a run and not across runs", async () => {
    const [first, second] = [await observed(secretive, input), await observed(secretive, input)]
    expect(first.events[2].reads.word).toBe(first.events[7].writes.copy)
    expect(first.events[2].reads.word).not.toBe(second.events[2].reads.word)
    expect(first.events[2].values).toBeUndefined()
  })

  it("never alter a run: a hook that throws, rejects or mutates is at most logged", async () => {
    const echo = flow("echo", { input: { list: S.Array(S.Number) } })
      .node("n", { reads: ["list"], run: turn })
      .output("list")
    for (const onEvent of [(event) => (event.values?.list?.push(2), boom("hook")), async () => boom("hook")]) {
      const lines = []
      const services = Logger.layer([Logger.make(({ message }) => lines.push(message[0]))])
      expect(await runPromise(echo, { list: [1] }, { onEvent, services, captureValues: true })).toEqual({ list: [1] })
      expect(lines).toEqual(["An event hook failed. The run goes on."])
    }
  })
})

describe("spans", () => {
  const traced = async (subject, values, options) => {
    const spans = []
    const tracer = Tracer.make({ span: (settings) => spans[spans.push(new Tracer.NativeSpan(settings)) - 1] })
    await observed(subject, values, { services: Layer.succeed(Tracer.Tracer, tracer), runId: "r", ...options })
    const exported = inspect(
      spans.map((span) => [span.attributes, span.events, span.status]),
      { depth: 9 }
    )
    const tree = spans.map((span) => `${Option.getOrUndefined(span.parent)?.name} > ${span.name}`)
    return { spans, exported, tree }
  }

  it("nest as the flow does, with one for each further attempt", async () => {
    const { spans, tree } = await traced(secretive, input)
    expect(tree).toEqual([
      "undefined > secretive",
      "secretive > each",
      "each > copy",
      "copy > attempt 2",
      "secretive > last"
    ])
    expect(spans.map((span) => span.attributes.get("keyflow.path"))).toEqual([
      "",
      "each",
      "each[0]/copy",
      "each[0]/copy",
      "last"
    ])
    expect(spans.map((span) => span.status.exit._tag)).toEqual(["Failure", "Success", "Success", "Success", "Failure"])
    for (const span of spans) expect(span.attributes.get("keyflow.run.id")).toBe("r")
  })

  it("are the parents of a node's own spans", async () => {
    const { tree } = await traced(
      flow("f")
        .node("n", { run: () => Effect.withSpan(Effect.void, "query") })
        .output(),
      {}
    )
    expect(tree.at(-1)).toBe("n > query")
  })

  it("hold values only on request, and secrets never", async () => {
    expect((await traced(secretive, input)).exported).not.toMatch(/tangerine|hunter2/)
    const { exported } = await traced(secretive, input, { captureValues: true })
    expect(exported).toContain("bad tangerine")
    expect(exported).toContain(`'keyflow.reads.word.value' => '"tangerine"'`)
    expect(exported).not.toContain("hunter2")
  })
})
