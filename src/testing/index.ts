export { type Recorder, recordEvents } from "./recorder.ts"
export { type PromiseTestOptions, runTest, runTestEffect, type TestOptions, type TestResult } from "./run-test.ts"
export { type Stub, stub, type StubsByPath } from "./stubs.ts"
