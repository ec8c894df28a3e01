import { defaultExclude, defineConfig } from "vitest/config"

export default defineConfig({
  ssr: { resolve: { conditions: ["keyflow-source"] } },
  test: {
    maxWorkers: 2,
    testTimeout: 60_000,
    hookTimeout: 120_000,
    projects: [
      { extends: true, test: { name: "keyflow", include: ["test/**/*.test.ts"] } },
      {
        extends: true,
        test: {
          name: "crashes on PostgreSQL",
          include: ["test/crash/*.test.ts"],
          // It fills the disk of the engine's own process.
          exclude: [...defaultExclude, "test/crash/full-disk.test.ts"],
          setupFiles: ["test/crash/support/on-postgres.ts"]
        }
      }
    ]
  }
})
