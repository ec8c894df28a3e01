import { hash } from "node:crypto"

export const digest = (...parts: unknown[]) => hash("sha1", JSON.stringify(parts)).slice(0, 10)

/** A whole number below `sides` that depends on nothing but `parts`. */
export const rollFor = (sides: number, ...parts: unknown[]) => Number.parseInt(digest(...parts), 16) % sides

export const dice = (seed: unknown) => {
  let thrown = 0
  return (sides: number) => rollFor(sides, seed, thrown++)
}
