// Solves 100,000 generated rows with 10 million dated events, whose signal lies in a third table, and times the run from outside.
import { mkdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Database, literal } from "../../src/competition/reading/database.js";
import { runFoldwise } from "../foldwise.js";

const folder = join(tmpdir(), "foldwise-many-events");
const uniform = (...of: (string | number)[]) => `((hash(${of.join(", ")}) % 100000 + 0.5) / 100000)`;
const TABLES = {
  products: `SELECT id AS product_id, 'kind ' || id % 8 AS kind, round(1 + 99 * ${uniform("id", 1)}, 2) AS price FROM range(5000) AS a(id)`,
  orders: `SELECT id AS order_id, 'C' || hash(id) % 100000 AS customer_id, hash(id + 1e8) % 5000 AS product_id, 1 + hash(id + 2e8) % 5 AS quantity,
    TIMESTAMP '2023-01-01' + to_seconds((hash(id + 3e8) % 63000000)::BIGINT) AS ordered_at FROM range(10000000) AS a(id)`,
  customers: `WITH drawn AS (SELECT 'C' || id AS customer_id, DATE '2024-01-01' + (id % 300)::INT AS as_of, 18 + id % 61 AS age, ${uniform("id", 2)} AS luck FROM range(100000) AS a(id))
    SELECT customer_id, as_of, age, (count(*) FILTER (ordered_at < as_of AND ordered_at >= as_of - 90) / 12 + 8 * avg((kind = 'kind 3')::INT) FILTER (ordered_at < as_of) + luck > 2.5)::INT AS churned
    FROM drawn JOIN orders USING (customer_id) JOIN products USING (product_id) GROUP BY customer_id, as_of, age, luck`,
};

mkdirSync(join(folder, "dump"), { recursive: true });
const db = await Database.open();
for (const [name, select] of Object.entries(TABLES))
  await db.run(`CREATE TABLE ${name} AS ${select}; COPY ${name} TO ${literal(join(folder, "dump", `${name}.csv`))}`);
db.close();
const flags = ["--target", "churned", "--time", process.argv[2] ?? "5m", "--artifacts", join(folder, "runs")];
const { result, seconds, peakMegabytes } = await runFoldwise(join(folder, "dump"), flags);
console.log(
  `First model ${result.firstSubmissionSeconds} s, exit ${seconds.toFixed(0)} s, ${(peakMegabytes / 1024).toFixed(1)} GB. AUC ${result.cvScore} out of fold.`,
);
rmSync(join(folder, "dump"), { recursive: true });
