import { postgres } from "../../../src/stores/postgres/index.ts"
import { conformance } from "../conformance/index.ts"
import { sharedServer } from "./support.ts"

const { newStore } = sharedServer()

conformance(() => postgres(newStore()))
