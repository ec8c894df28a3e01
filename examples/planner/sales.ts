// Sample data, in place of a shop's own database. Its dates count back from today, so there always is a last month.
import { mkdirSync } from "node:fs"
import { dirname } from "node:path"
import { DatabaseSync } from "node:sqlite"
import { Schema as S } from "effect"
import { node } from "keyflow"

export const database = ".keyflow/sales.db"

/** Months ago, product, units and cents. */
const sales = [
  [2, "Kettle", 9, 44_100],
  [1, "Kettle", 4, 19_600],
  [1, "Kettle", 2, 9800],
  [1, "Teapot", 5, 12_500],
  [1, "Mug", 12, 10_800],
  [0, "Mug", 3, 2700]
] as const

export const seed = node("seed", {
  writes: { today: S.String },
  run: () => {
    const today = new Date().toISOString().slice(0, 10)
    mkdirSync(dirname(database), { recursive: true })
    using db = new DatabaseSync(database, { timeout: 5000 })
    db.exec("BEGIN IMMEDIATE")
    db.exec("CREATE TABLE IF NOT EXISTS sales (day TEXT, product TEXT, units INTEGER, cents INTEGER)")
    db.exec("DELETE FROM sales")
    const insert = db.prepare("INSERT INTO sales VALUES (date(?, 'start of month', ?), ?, ?, ?)")
    for (const [monthsAgo, ...sale] of sales) insert.run(today, `-${monthsAgo} months`, ...sale)
    db.exec("COMMIT")
    return { today }
  }
})
