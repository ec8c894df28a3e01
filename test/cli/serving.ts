import { once } from "node:events"
import { onTestFinished } from "vitest"
import type { makeProject } from "./project.ts"

/** Starts `keyflow serve` on a free port, for the length of a test. */
export const serveIn =
  (project: ReturnType<typeof makeProject>) =>
  async (args: Array<string>, env: Record<string, string> = {}) => {
    const server = project.start(["serve", ...args, "--port", "0"], env)
    onTestFinished(async () => {
      server.child.kill("SIGKILL")
      await server.done
    })
    const early = server.done.then(({ stderr }) => Promise.reject(new Error(stderr)))
    const link = new URL((await Promise.race([once(server.child.stdout, "data"), early]))[0])
    const own = env["KEYFLOW_TOKEN"] ?? new URLSearchParams(link.hash.slice(1)).get("token")
    const request = (path: string, body?: object, token = own) =>
      fetch(`${link.origin}/api/${path}`, {
        headers: { authorization: `Bearer ${token}` },
        ...(body && { method: "POST", body: JSON.stringify(body) })
      })
    const call = async (...given: Parameters<typeof request>) => {
      const response = await request(...given)
      return { code: response.status, ...JSON.parse(await response.text()) }
    }
    return { ...server, link, request, call }
  }
