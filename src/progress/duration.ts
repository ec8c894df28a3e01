// The inspector shows durations too, so this file imports nothing of Node's.
const twoDigits = (count: number): string => String(count).padStart(2, "0")

export const formatDuration = (millis: number): string => {
  if (millis < 0.95) return "<1 ms"
  if (millis < 999.5) return `${Math.round(millis)} ms`
  if (millis < 59_950) return `${(millis / 1000).toFixed(1)} s`
  const seconds = Math.round(millis / 1000)
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)]
  if (hours === 0) return `${minutes}m ${twoDigits(seconds % 60)}s`
  return hours < 24 ? `${hours}h ${twoDigits(minutes % 60)}m` : `${Math.floor(hours / 24)}d ${twoDigits(hours % 24)}h`
}
