import { at, deviation, mean, range } from "../../run/lists.js";
import { identifier } from "../reading/database.js";
import type { Evidence } from "./validation.js";

const FEWEST_GROUPS = 12;
const LONGEST_LAG = 12;
const MOST_COLUMNS = 30;
/** A period with no more rows than this is as likely to be one customer. */
const SMALL_GROUP = 20;

/** Whether each value of a series says something of the next ones, as in a trend or a season. */
function hasMemory(series: readonly number[]): boolean {
  const [centre, spread] = [mean(series), deviation(series) || 1];
  const scores = series.map((value) => (value - centre) / spread);
  const correlation = (lag: number) =>
    mean(range(scores.length - lag).map((step) => at(scores, step) * at(scores, step + lag)));
  const lags = range(Math.min(LONGEST_LAG, Math.floor(series.length / 4))).map((lag) => lag + 1);
  return lags.some(
    (lag) => Math.abs(correlation(lag)) > Math.min(lag === 1 ? 0.5 : 1, 3.5 / Math.sqrt(series.length - lag)),
  );
}

/**
 * Whether a number that repeats in train and goes on rising in test counts customers or the like, rather than periods:
 * it has attributes of its own or few rows, and neither those nor the labels carry over from one value to the next.
 */
export async function numbersGroups({ db, columns, rows }: Evidence, name: string): Promise<boolean> {
  const groups = columns.find((column) => column.name === name)?.distinct ?? 0;
  if (groups < FEWEST_GROUPS || groups * 1.2 > rows.train) return false;
  const others = columns
    .filter((column) => column.name !== name && column.kind !== "id" && column.distinct <= groups)
    .slice(0, MOST_COLUMNS);
  const cells = ["known.target0", ...others.map((column) => `train.${identifier(column.name)}`)];
  const found = await db.columns<number | null>(
    `SELECT ${cells.map((cell) => `avg(try_cast(${cell} AS DOUBLE)), coalesce(min(${cell}) = max(${cell}), true)::INT`).join(", ")}
     FROM train JOIN labels AS known ON train.rowid = known.rowid GROUP BY train.${identifier(name)} ORDER BY train.${identifier(name)}`,
  );
  const isAttribute = (index: number) => at(found, 2 * index + 1).every(Boolean);
  const remembers = (index: number) => hasMemory(at(found, 2 * index).filter((value) => value !== null));
  const attributes = range(cells.length).filter(isAttribute);
  // One attribute may rise with the number, as the day on which a customer joined does.
  const areRandom = attributes.length > 0 ? !attributes.every(remembers) : rows.train <= SMALL_GROUP * groups;
  return areRandom && !remembers(0);
}
