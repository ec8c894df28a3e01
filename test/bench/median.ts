export const medianMillis = async (rounds, work) => {
  const times = []
  for (let round = 0; round < rounds; round++) {
    const began = performance.now()
    await work()
    times.push(performance.now() - began)
  }
  return times.toSorted((a, b) => a - b)[rounds >> 1]
}
