// Set up before a file of crash tests, this runs them on PostgreSQL.
import { beforeEach } from "vitest"
import { sharedServer } from "../../stores/postgres/support.ts"
import { placeStoresOn } from "./place.ts"

const shared = sharedServer()
beforeEach(() => placeStoresOn(shared.server.url))
