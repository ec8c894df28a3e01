const editDistance = (from: string, to: string): number => {
  let row = Array.from({ length: to.length + 1 }, (_, index) => index)
  for (let i = 0; i < from.length; i++) {
    const next = [i + 1]
    for (let j = 0; j < to.length; j++) {
      next.push(Math.min(next[j]! + 1, row[j + 1]! + 1, row[j]! + (from[i] === to[j] ? 0 : 1)))
    }
    row = next
  }
  return row[to.length]!
}

// The distance takes quadratic time.
const longestWord = 100

/** The known word that `word` is most likely a slip for, if any is near. */
export const nearestSpelling = (word: string, known: ReadonlyArray<string>): string | undefined =>
  known
    .filter((candidate) => Math.max(candidate.length, word.length) <= longestWord)
    .map((candidate) => ({ candidate, distance: editDistance(word.toLowerCase(), candidate.toLowerCase()) }))
    .filter(({ distance }) => distance <= Math.max(1, Math.round(word.length * 0.4)))
    .toSorted((a, b) => a.distance - b.distance)[0]?.candidate
