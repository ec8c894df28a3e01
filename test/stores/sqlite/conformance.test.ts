import { sqlite } from "../../../src/stores/sqlite/index.ts"
import { conformance } from "../conformance/index.ts"
import { temporaryFile } from "../support.ts"

conformance(() => sqlite(temporaryFile()))
