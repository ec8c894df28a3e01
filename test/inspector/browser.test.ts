import { once } from "node:events"
import { writeFileSync } from "node:fs"
import { createServer } from "node:http"
import { join } from "node:path"
import { chromium } from "playwright-core"
import { afterAll, beforeAll, beforeEach, expect, it, onTestFinished } from "vitest"
import { modelServer } from "../../src/testing/index.ts"
import { chromiumPath, serve, token } from "./support.ts"

const markup = `<img src="/x" onerror="document.title='run'"><b>&amp;</b>`
const collector = createServer((request, response) => request.resume().on("end", () => response.end()))
let server, model, browser, collectorUrl

beforeAll(async () => {
  if (chromiumPath === undefined) return
  await once(collector.listen(0, "127.0.0.1"), "listening")
  collectorUrl = `http://127.0.0.1:${collector.address().port}`
  const usage = { input: 100, output: 20 }
  model = await modelServer([
    { toolCalls: [{ name: "credit", input: { cents: 950 } }], usage },
    { json: { reply: "Credited." }, usage }
  ])
  server = await serve({
    ...model.env,
    KEYFLOW_PRICES: "1000,5000",
    OTEL_EXPORTER_OTLP_ENDPOINT: collectorUrl,
    KEYFLOW_JAEGER_URL: `${collectorUrl}/jaeger/`
  })
  browser = await chromium.launch({ executablePath: chromiumPath })
})

beforeEach(({ skip }) => {
  if (chromiumPath !== undefined) return
  const message = "The inspector's tests need chromium on the PATH."
  if (process.env["CI"] === "true") throw new Error(message)
  skip(message)
})

afterAll(async () => {
  await browser?.close()
  await server?.stop()
  await model?.close()
  collector.close()
})

/** Every test also fails on a request to another origin, a breach of the policy, an error or injected markup. */
const open = async (route: Record<string, string>, options = {}) => {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, locale: "en-US", ...options })
  const faults = []
  page.on("request", (request) => new URL(request.url()).origin === server.origin || faults.push(request.url()))
  page.on("pageerror", (error) => faults.push(error))
  page.on("console", (message) => /Content.Security.Policy/.test(message.text()) && faults.push(message.text()))
  page.on("dialog", (dialog) => dialog.accept())
  onTestFinished(async () => {
    const injected = await page.locator("main img, main b").count()
    await page.close()
    expect({ faults, injected }).toEqual({ faults: [], injected: 0 })
  })
  await page.goto(`${server.origin}/#${new URLSearchParams(route)}`)
  return page
}

const region = (page, name: string) => page.getByRole("region", { name, exact: true })
const linkIn = (scope, name: string) => scope.getByRole("link", { name, exact: true })
const press = (scope, name: string) => scope.getByRole("button", { name, exact: true }).click()
const expectShown = (locator) => expect(locator.waitFor()).resolves.toBeUndefined()
const expectStatus = (page, status: string) => expectShown(page.locator("h1").getByText(status, { exact: true }))
const poll = (read) => expect.poll(read, { timeout: 30_000 })

it("starts a run, shows it pause, takes the approval in the inbox, and shows it complete", async () => {
  const page = await open({ token, view: "start", flow: "refund" })
  await page.getByLabel("Customer").fill(markup)
  await page.getByLabel("Amount").fill("250")
  await press(page, "Start")
  const graph = region(page, "Graph")
  await expectShown(linkIn(graph, "review/true/signOff, paused"))
  await expectStatus(page, "paused")
  expect(await graph.locator('[data-taken="true"]').allTextContents()).toEqual(["true · taken"])
  expect(page.url()).not.toContain("token")

  const inbox = await open({ token, view: "inbox" })
  const card = inbox.getByRole("article", { name: "Refund this customer?" })
  await expectShown(card.getByText(markup))
  await card.getByLabel("Yes").check()
  await press(card, "Send answer")
  await expectShown(inbox.getByText("Nothing is waiting for an answer."))

  await expectStatus(page, "completed")
  await expectShown(linkIn(graph, "pay, completed"))
  await expectShown(region(page, "Result").getByText(`Paid ${markup}`))
})

it("asks for the token, and is used by keyboard alone", async () => {
  await server.start("refund", "keys", { customer: "shop", amount: 500 })
  const page = await open({ run: "keys" })
  const { keyboard } = page
  const hasFocus = (locator) => locator.evaluate((element) => element === document.activeElement)
  const tabTo = async (locator) => {
    await locator.waitFor()
    for (let presses = 0; presses < 50 && !(await hasFocus(locator)); presses++) await keyboard.press("Tab")
    expect(await hasFocus(locator)).toBe(true)
  }
  for (const attempt of ["wrong", token]) {
    await tabTo(page.getByLabel("Access token"))
    await keyboard.type(`${attempt}\n`)
    if (attempt !== token) await expectShown(page.getByText("The server did not accept that token."))
  }
  await page.getByRole("article").waitFor()
  const node = linkIn(region(page, "Graph"), "assess, completed")
  await tabTo(node)
  await keyboard.press("Enter")
  await poll(() => hasFocus(page.getByRole("heading", { name: "assess" }))).toBe(true)
  await keyboard.press("Escape")
  await region(page, "Step").waitFor({ state: "detached" })
  expect(await hasFocus(node)).toBe(true)

  await tabTo(page.getByLabel("Yes"))
  await keyboard.press("Space")
  await tabTo(page.getByRole("button", { name: "Send answer" }))
  await keyboard.press("Enter")
  await expectStatus(page, "completed")
})

it("shows a step's values and attempts, lights up a key, and links to the trace", async () => {
  const id = `${markup} ?#%/é`
  await server.start("refund", id, { customer: "shop", amount: 7 })
  const page = await open({ token, flow: "refund" })
  await linkIn(page, id).click()
  await expectStatus(page, "completed")
  const row = linkIn(region(page, "Timeline"), "assess, completed")
  const each = (locator, name) => locator.evaluateAll((all, name) => all.map((one) => one.getAttribute(name)), name)
  await poll(() => each(row.locator(".bar"), "data-status")).toEqual(["failed", "completed"])
  await row.click()
  const step = region(page, "Step")
  await expectShown(step.getByText("The ledger is <b>busy</b>"))
  expect(await step.getByLabel("Reads").textContent()).toBe("amount7")
  await step.getByText("Context when it began (2)").click()
  await expectShown(step.getByText("shop"))

  const lit = (role) => each(region(page, "Graph").locator(`.box[data-role=${role}] > a`), "title")
  await linkIn(step, "large").click()
  await poll(() => lit("writer")).toEqual(["assess"])
  expect(await lit("reader")).toEqual(["review", "pay"])
  await linkIn(region(page, "Graph"), "receipt").click()
  await poll(() => lit("writer")).toEqual(["pay"])
  expect(await lit("lineage")).toEqual(["assess"])
  await expectShown(region(page, "Lineage").getByText("amount of the input"))

  const { traceId } = await server.settled(id)
  expect(await linkIn(page, "Trace in Jaeger").getAttribute("href")).toBe(`${collectorUrl}/jaeger/trace/${traceId}`)
})

it("shows text as it is streamed, and cancels the run", async () => {
  await server.start("speak", "talk", { text: markup, gate: "never" })
  const page = await open({ token, run: "talk" })
  await expectShown(region(page, "Streamed text").getByText(markup.repeat(3)))
  await expectShown(linkIn(region(page, "Graph"), "say, running"))
  await press(page, "Cancel run")
  await expectStatus(page, "cancelled")
})

it("resumes a failed run and forks it, but offers neither to one who may only view", async () => {
  const gate = join(server.folder, "gate")
  await server.start("fragile", "broken", { gate })
  await server.settled("broken")
  const guest = await open({ token: "guest-token", run: "broken", step: "check" })
  await expectShown(region(guest, "Step").getByText("The gate is shut"))
  expect(await guest.getByRole("button", { name: /Resume|Fork/ }).count()).toBe(0)

  const page = await open({ token, status: "failed" })
  await poll(() => page.locator("td a").allTextContents()).toEqual(["broken"])
  await linkIn(page, "broken").click()
  writeFileSync(gate, "")
  await press(page, "Resume")
  await expectStatus(page, "completed")
  await linkIn(region(page, "Graph"), "check, completed").click()
  await press(page, "Fork from here")
  await expectShown(linkIn(page, "broken"))
  await expectStatus(page, "completed")
})

it("takes an agent through a new budget, a confirmation and an escalation, and shows what it cost", async () => {
  await server.start("support", "ticket", { ticket: "Charged twice" }, { budget: { tokens: 1 } })
  const page = await open({ token, run: "ticket" })
  await expectStatus(page, "failed")
  await page.getByLabel("New budget in tokens").fill("100000")
  await press(page, "Resume")
  await page.getByRole("article", { name: "May “Credit” go ahead?" }).getByLabel("Yes").check()
  await press(page, "Send answer")
  await page.getByLabel("Enter the result myself").check()
  await page.getByLabel("Receipt").fill("by hand")
  await press(page, "Send answer")
  await expectStatus(page, "completed")
  expect(model.requests.at(-1).text).toContain("by hand")

  await expectShown(linkIn(region(page, "Graph"), "settle/call[0]/credit, completed"))
  await linkIn(region(page, "Graph"), "settle, completed").click()
  await expectShown(region(page, "Step").getByText("200 in, 40 out"))
  await linkIn(page, "Runs").click()
  await expectShown(page.getByRole("row", { name: "ticket" }).getByText("0.4", { exact: true }))
})

it("keeps a large map to a page, and goes to any item", async () => {
  await server.start("squares", "wide", { size: 600 })
  await server.settled("wide")
  const page = await open({ token, run: "wide" })
  const timeline = region(page, "Timeline")
  const items = timeline.getByRole("link", { name: /^each\[\d+\],/ })
  await expectShown(timeline.getByText("1–50 of 600: 600 completed"))
  expect(await items.count()).toBe(50)
  await press(timeline, "Next")
  await expectShown(linkIn(timeline, "each[99], completed"))
  expect(await items.count()).toBe(50)

  await timeline.getByLabel("Go to an index of each").fill("555")
  await page.keyboard.press("Enter")
  await linkIn(region(page, "Graph"), "each[555]/square, completed").click()
  await linkIn(region(page, "Step"), "square").click()
  await expectShown(region(page, "Step").getByText(String(555 ** 2)))
  await expectShown(region(page, "Lineage").getByText("number of each[555]"))
  expect(await items.count()).toBe(51)
})

it("opens a long flow where the run stands, and brings a chosen step into sight", async () => {
  await server.start("long", "far", {})
  await server.settled("far")
  const page = await open({ token, run: "far" })
  const isInSight = (link) => {
    const { x, y, width, height } = link.getBoundingClientRect()
    return link.contains(document.elementFromPoint(x + width / 2, y + height / 2))
  }
  const expectInSight = async (name) => {
    for (const part of ["Graph", "Timeline"])
      await poll(() => linkIn(region(page, part), name).evaluate(isInSight)).toBe(true)
  }
  await expectInSight("rest, paused")
  await expectShown(page.getByText("never", { exact: true }))
  await page.evaluate(() => location.assign("#run=far&step=step3"))
  await expectInSight("step3, completed")
})

it("follows the system into dark mode, and says when a run does not exist", async () => {
  const page = await open({ token, run: "nothing" }, { colorScheme: "dark" })
  await expectShown(page.getByText('There is no run "nothing".'))
  const background = () => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor)
  expect(await background()).toBe("rgb(15, 17, 23)")
  await page.emulateMedia({ colorScheme: "light" })
  expect(await background()).toBe("rgb(245, 246, 250)")
})
