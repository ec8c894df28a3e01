import { defineConfig } from "vitest/config"

export default defineConfig({
  ssr: { resolve: { conditions: ["keyflow-source"] } },
  test: { include: ["test/**/*.test.ts"], maxWorkers: 2, testTimeout: 60_000, hookTimeout: 120_000 }
})
