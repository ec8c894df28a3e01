import { expect, it } from "vitest"
import { Journal } from "../../src/journal/journal.ts"
import { wakeTime } from "../../src/journal/place.ts"

const asked = (wait) => ({ type: "waiting", path: "ask", wait, remindAt: 10, until: 20 })
const reminded = { type: "completed", path: "ask:reminder" }

it.each([
  ["at its reminder", [asked("ask")], 10],
  ["at its deadline once it has reminded", [asked("ask"), reminded], 20],
  ["at its deadline still, when it is journaled again", [asked("ask"), reminded, asked("ask")], 20],
  ["at its next reminder, when it is asked anew", [asked("ask"), reminded, asked("ask:again[1]")], 10]
])("a question wakes %s", (_, entries, time) => {
  const started = { type: "started", path: "ask", kind: "approval", attempt: 1 }
  const journal = Journal.whole([started, ...entries].map((entry, at) => ({ ...entry, seq: at + 1, time: 0 })))
  expect(wakeTime(journal.at("ask"))).toBe(time)
})
