import { defineConfig } from "vite"

export default defineConfig({
  root: import.meta.dirname,
  // Relative, so that the page works under any base path.
  base: "./",
  logLevel: "warn",
  build: {
    outDir: "../../dist/inspector",
    emptyOutDir: true,
    // The Content-Security-Policy allows only files of the page's own origin.
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 700,
    license: { fileName: "licenses.md" },
    // React Flow's "use client" means nothing outside a server-rendered application.
    rolldownOptions: { checks: { moduleLevelDirective: false } }
  }
})
