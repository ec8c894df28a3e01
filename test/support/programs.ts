import { execFile } from "node:child_process"
import { existsSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { promisify } from "node:util"
import type { TestContext } from "vitest"

const tools = join(import.meta.dirname, "../../.tools")

/**
 * The path of a program, installed from conda-forge into .tools/ on first use. Where that cannot be done, the
 * test is skipped with the reason; under CI=true, or with no test, it fails.
 * `spec` is a conda package, such as "nodejs=20".
 */
export async function requireProgram(
  test: Pick<TestContext, "skip"> | undefined,
  name: string,
  spec = name
): Promise<string> {
  const prefix = join(tools, spec.replaceAll("=", "-"))
  const ready = join(prefix, ".ready")
  if (!existsSync(ready)) {
    rmSync(prefix, { recursive: true, force: true })
    try {
      await promisify(execFile)("micromamba", [
        "create",
        "-q",
        "-y",
        "-p",
        prefix,
        "--override-channels",
        "-c",
        "conda-forge",
        spec
      ])
    } catch (cause) {
      const why = cause.code === "ENOENT" ? "micromamba is not installed" : cause.message
      const reason = `this test needs ${spec} from conda-forge, but ${why}`
      if (process.env.CI === "true" || test === undefined) throw new Error(reason, { cause })
      // The default reporter counts skipped tests without giving their reasons.
      process.stderr.write(`Skipped: ${reason}\n`)
      test.skip(reason)
    }
    writeFileSync(ready, "")
  }
  return join(prefix, "bin", name)
}
