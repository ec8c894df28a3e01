// A model polishes copy until a person approves it. Set OPENAI_BASE_URL, OPENAI_API_KEY and KEYFLOW_MODEL, then:
//   npx keyflow run examples/polish/flow.ts --id lamp --input '{"copy":"Our lamp is a lamp that is very bright."}'
//   npx keyflow answer examples/polish/flow.ts lamp 'polish[0]/review' '{"approved":false,"feedback":"Shorter."}'
//   npx keyflow answer examples/polish/flow.ts lamp 'polish[1]/review' '{"approved":true}'
import { Schema as S } from "effect"
import { approval, flow } from "keyflow"
import { llm } from "keyflow/ai"

const Notes = S.Array(S.String)

const rewrite = llm("rewrite", {
  reads: { copy: S.String, draft: S.optional(S.String), notes: S.optional(Notes) },
  writes: { draft: S.NonEmptyString },
  text: true,
  system: "You polish marketing copy. Keep its facts, add none, and reply with the new copy alone.",
  prompt: ({ copy, draft, notes = [] }) =>
    draft === undefined
      ? `The original:\n${copy}`
      : `The original:\n${copy}\n\nYour last draft:\n${draft}\n\nThe editor's notes, oldest first:\n- ${notes.join("\n- ")}`
})

const review = approval("review", {
  description: "Approve this draft, or give feedback for the next one.",
  reads: { draft: S.String },
  writes: { approved: S.Boolean, feedback: S.optional(S.String) },
  validate: ({ approved, feedback = "" }) =>
    approved || feedback.trim() !== "" ? undefined : 'Say in "feedback" what should change.'
})

export const polishing = flow("polishing", { input: { copy: S.NonEmptyString } })
  .loop("polish", {
    max: 5,
    // A draft that nobody approved is never the output.
    onLimit: "fail",
    until: "approved",
    carry: { draft: S.String, notes: Notes },
    body: (round) =>
      round
        .node(rewrite)
        .node(review)
        .node("keepNotes", {
          reads: ["notes?", "feedback?"],
          writes: { notes: Notes },
          run: ({ notes = [], feedback }) => ({ notes: feedback ? [...notes, feedback] : notes })
        })
  })
  .output("draft", "notes")
