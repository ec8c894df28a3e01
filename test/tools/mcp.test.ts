import { randomUUID } from "node:crypto"
import { once } from "node:events"
import { createServer } from "node:http"
import { join } from "node:path"
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js"
import { afterAll, describe, expect, it, vi } from "vitest"
import { jsonSchemaOf } from "../../src/ai/json-schema.ts"
import { flow, runPromise } from "../../src/index.ts"
import { mcpTools } from "../../src/tools/mcp/index.ts"
import { makeServer } from "./mcp-server.ts"

const named = (tools, id) => tools.find((node) => node.id === id)

const call = (tools, id, values = {}, options = {}) => {
  const node = named(tools, id)
  const reads = node.step.reads.filter(({ key }) => key in values)
  const input = Object.fromEntries(reads.map(({ key, schema }) => [key, schema]))
  const one = (flow as any)("one", { input }).node(node)
  return runPromise(one.output(...node.step.writes.map(({ key }) => key)), values, options) as Promise<any>
}

const overHttp = async (onHang?) => {
  const sessions = new Map()
  const keys = new Set()
  const http = createServer(async (request, response) => {
    keys.add(request.headers.authorization)
    const id = request.headers["mcp-session-id"]
    if (id !== undefined && !sessions.has(id)) return void response.writeHead(404).end()
    const transport: any =
      sessions.get(id) ??
      new StreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (made) => void sessions.set(made, transport)
      })
    if (id === undefined) await makeServer(onHang).connect(transport)
    await transport.handleRequest(request, response)
  })
  await once(http.listen(0, "127.0.0.1"), "listening")
  const url = `http://127.0.0.1:${(http.address() as any).port}/mcp?key=hush`
  return { url, sessions, keys, [Symbol.dispose]: () => http.close().closeAllConnections() }
}

vi.stubEnv("PARENT_SECRET", "hush")
const child = await mcpTools({
  command: process.execPath,
  args: [join(import.meta.dirname, "mcp-server.ts")],
  env: { GIVEN: "yes" }
})
afterAll(() => child.close())

describe("an MCP server as a child process", () => {
  it("gives a node for the tool on every page, which sends unless it is read-only", () => {
    expect(child).toHaveLength(9)
    expect(child.filter(({ step }) => !step.policy.sends).map(({ id }) => id)).toEqual(["add"])
  })

  it("keeps the marks of a name in its id", async () => {
    await using marked = await mcpTools(
      { command: process.execPath, args: [join(import.meta.dirname, "mcp-server.ts")] },
      { prefix: "खोज/", only: ["add"] }
    )
    expect(marked.map(({ id }) => id)).toEqual(["खोज_add"])
  })

  it("writes the keys of the output schema, and leaves a default to the server", async () => {
    expect([await call(child, "add", { a: 2, b: 3 }), await call(child, "add", { a: 2 })]).toEqual([
      { sum: 5 },
      { sum: 3 }
    ])
  })

  it("writes text for a tool with no output schema, whatever keywords its input schema uses", async () => {
    const note = { code: "ÄB", author: { name: "第一", more: 1 }, tags: ["note"] }
    expect(JSON.parse((await call(child, "notes_save", note)).text)).toEqual(note)
    await expect(call(child, "notes_save", { ...note, author: {} })).rejects.toMatchObject({ _tag: "InvalidInput" })
  })

  it("tells a model of the rules that it leaves to the server", () => {
    const shown = JSON.stringify(jsonSchemaOf(named(child, "notes_save").step.reads))
    expect(shown).toContain("^[A-Z]+$")
    expect(shown).toContain("contains")
  })

  it("fails with the server's reason, or when a result breaks the output schema", async () => {
    await expect(call(child, "refuse")).rejects.toMatchObject({
      _tag: "McpToolFailed",
      tool: "refuse",
      message: 'The MCP tool "refuse" failed: The notebook is full.'
    })
    await expect(call(child, "misfit")).rejects.toMatchObject({ _tag: "InvalidWrite", key: "sum" })
    await expect(call(child, "unstructured")).rejects.toMatchObject({ _tag: "McpToolFailed" })
  })

  it("marks an image in the text, and gives it whole to a direct call", async () => {
    expect(await child.call("picture", {})).toMatchObject({
      text: "[image/png, not shown]",
      content: [{ data: "AAAA" }]
    })
  })

  it("passes on only the environment that it is given", async () => {
    const seen = JSON.parse((await call(child, "environment")).text)
    expect([seen.GIVEN, seen.PARENT_SECRET]).toEqual(["yes", undefined])
  })

  it("starts the server again after it has died", async () => {
    await expect(call(child, "exit")).rejects.toMatchObject({ _tag: "McpUnavailable" })
    expect(await call(child, "add", { a: 1 })).toEqual({ sum: 2 })
  })

  it("names a command that is not there", async () => {
    await expect(mcpTools({ command: join(import.meta.dirname, "absent") })).rejects.toThrow(/absent.*ENOENT/)
  })
})

describe("an MCP server over HTTP", () => {
  it("sends its headers, takes the chosen tools under a prefix, and renews a lost session", async () => {
    using server = await overHttp()
    const address = { url: server.url, headers: { authorization: "Bearer k" } }
    await using tools = await mcpTools(address, { prefix: "math_", only: ["add"] })
    expect(tools.map(({ id }) => id)).toEqual(["math_add"])
    server.sessions.clear()
    await expect(call(tools, "math_add", { a: 1 })).rejects.toMatchObject({ _tag: "McpUnavailable" })
    expect(await call(tools, "math_add", { a: 1 })).toEqual({ sum: 2 })
    expect([...server.keys]).toEqual(["Bearer k"])
  })

  it("cancels the call on the server when the run is cancelled", async () => {
    const [stop, hanging] = [new AbortController(), Promise.withResolvers<AbortSignal>()]
    using server = await overHttp(hanging.resolve)
    await using tools = await mcpTools({ url: server.url })
    const running = call(tools, "hang", {}, { signal: stop.signal })
    const withdrawn = once(await hanging.promise, "abort")
    stop.abort()
    await expect(running).rejects.toMatchObject({ _tag: "Cancelled" })
    await withdrawn
  })

  it("names a tool that the server lacks, and keeps the URL's query out of the message", async () => {
    using server = await overHttp()
    const { message } = await mcpTools({ url: server.url }, { only: ["ad"] }).catch((error) => error)
    expect(message).toContain('It has no tool "ad". It has: add,')
    expect(message).not.toContain("hush")
  })
})
