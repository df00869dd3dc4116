// Forecasts four weeks of 30,000 generated daily series of sales, two years each, and times the run from outside.
import { mkdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Database, literal } from "../src/competition/reading/database.js";
import { figure } from "../src/core/format.js";
import { runFoldwise } from "./foldwise.js";

const [SERIES, DAYS, HORIZON] = [30_000, 730, 28];
const folder = join(tmpdir(), "foldwise-many-series");
const history = join(folder, "history.csv");
const uniform = (...of: (string | number)[]) => `((hash(${of.join(", ")}) % 100000 + 0.5) / 100000)`;

/** Levels from a third of a sale a day to a hundred, with a week, a year, a slow wave and exponential noise. */
const SALES = `SELECT 'store_' || series % 10 AS store, 'item_' || series // 10 AS item, DATE '2022-01-01' + day::INT AS date,
  floor(exp(6 * ${uniform("series", 1)} - 1) * (1 + 0.3 * sin(2 * pi() * (day + series % 3) / 7)) * (1 + 0.2 * sin(2 * pi() * day / 365))
    * (1 + 0.4 * sin(day / (20 + series % 90) + series)) * (0.6 - 0.4 * ln(${uniform("series * 1000 + day")})))::INT AS sales, day
  FROM range(${SERIES}) AS a(series), range(${DAYS + HORIZON}) AS b(day)`;

async function withDatabase<T>(use: (db: Database) => Promise<T>): Promise<T> {
  const db = await Database.open();
  return use(db).finally(() => db.close());
}

mkdirSync(folder, { recursive: true });
await withDatabase((db) =>
  db.run(`COPY (SELECT * EXCLUDE (day) FROM (${SALES}) WHERE day < ${DAYS}) TO ${literal(history)}`),
);
const flags = ["--target", "sales", "--horizon", String(HORIZON), "--interval", "0.9", "--metric", "mae"];
const run = await runFoldwise(history, [
  ...flags,
  "--time",
  process.argv[2] ?? "10m",
  "--artifacts",
  join(folder, "runs"),
]);
const [error = 0, inside = 0, naive = 0] = await withDatabase((db) =>
  db.numbers(`WITH truth AS (FROM (${SALES}) WHERE day >= ${DAYS - 7})
    SELECT avg(abs(truth.sales - said.sales)), avg((truth.sales BETWEEN sales_low AND sales_high)::INT), avg(abs(truth.sales - before.sales))
    FROM read_csv(${literal(run.result.forecastFile ?? "")}) AS said JOIN truth USING (store, item, date)
    JOIN truth AS before ON before.store = said.store AND before.item = said.item AND before.day = ${DAYS - 7} + (truth.day - ${DAYS}) % 7`),
);
console.log(
  `First forecast ${run.result.firstSubmissionSeconds} s, exit ${run.seconds.toFixed(0)} s, ${(run.peakMegabytes / 1024).toFixed(1)} GB. ` +
    `MAE ${figure(error)} (expected ${figure(run.result.expectedScore?.value ?? 0)}, seasonal naive ${figure(naive)}), inside ${figure(inside)}.`,
);
