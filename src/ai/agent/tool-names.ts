import { createHash } from "node:crypto"

/** What OpenAI, Anthropic and Google all take as a function's name. */
const accepted = /^[A-Za-z_][\w-]{0,63}$/

const standIn = (id: string, round: number): string => {
  const stem = id
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .replace(/[^\w-]+/g, "_")
    .replace(/^[^A-Za-z]+|_+$/g, "")
  return `${stem.slice(0, 55) || "tool"}_${createHash("sha256").update(`${round}:${id}`).digest("hex").slice(0, 8)}`
}

/** Names the tools with these ids. A name comes from its id, so it stays when other tools come, go or move. */
export const namer = (ids: ReadonlyArray<string>): ((id: string) => string) => {
  const taken = new Set(ids)
  return (id) => {
    if (accepted.test(id)) return id
    for (let round = 0; ; round++) {
      const name = standIn(id, round)
      if (taken.size < taken.add(name).size) return name
    }
  }
}
