import { watchFile } from "node:fs"
import { followSources, noteSource } from "../module-hooks.ts"

const interval = 200

/**
 * Calls `onChange` once the module at `path`, or a local file that it imports, has been saved. It asks by name, so
 * it follows an editor that saves by rename, a file that is yet to come, and a folder mounted in a container.
 */
export const watchSources = (path: string, onChange: () => void): void => {
  let timer: NodeJS.Timeout | undefined
  followSources((file) =>
    watchFile(file, { interval, persistent: false }, (now, before) => {
      if (now.nlink === 0 && before.nlink === 0) return
      // Files that are saved together are loaded together.
      clearTimeout(timer)
      timer = setTimeout(onChange, interval)
    })
  )
  noteSource(path)
}
