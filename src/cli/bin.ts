#!/usr/bin/env node
// No static import: an old Node would fail on it, with a stack trace, before this check could run.
const [major = 0, minor = 0] = process.versions.node.split(".").map(Number)

if (major > 22 || (major === 22 && minor >= 19)) {
  void import("./main.ts").then(({ main }) => main(process.argv.slice(2)))
} else {
  console.error(`keyflow needs Node 22.19 or newer, and this is Node ${process.versions.node}.`)
  process.exitCode = 1
}
