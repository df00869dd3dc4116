import { range } from "es-toolkit/math";
import { at, deviation, mean } from "../../core/lists.js";
import { identifier } from "../reading/database.js";
import type { Evidence } from "./validation.js";

const FEWEST_GROUPS = 12;
const LONGEST_LAG = 12;
const MOST_COLUMNS = 30;
/** The labels' variance within a group, as a share of their whole variance. */
const ALIKE_LABELS = 0.8;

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

/** A cell's mean for each value of a column, in order, and whether it is the same all through each. */
async function byValue(
  { db }: Evidence,
  name: string,
  cell: string,
): Promise<{ means: number[]; isConstant: boolean }> {
  const [means = [], constant = []] = await db.columns<number | null>(
    `SELECT avg(try_cast(${cell} AS DOUBLE)), coalesce(min(${cell}) = max(${cell}), true)::INT
     FROM train JOIN labels AS known ON train.rowid = known.rowid GROUP BY train.${identifier(name)} ORDER BY train.${identifier(name)}`,
  );
  return { means: means.filter((value) => value !== null), isConstant: constant.every(Boolean) };
}

export async function labelsFollow(evidence: Evidence, name: string): Promise<boolean> {
  return hasMemory((await byValue(evidence, name, "known.target0")).means);
}

/**
 * Whether a number that repeats in train and goes on rising in test counts customers or the like, rather than periods:
 * its labels carry nothing over from one value to the next, and each has labels or an attribute of its own.
 */
export async function numbersGroups(evidence: Evidence, name: string): Promise<boolean> {
  const { columns, rows } = evidence;
  const groups = columns.find((column) => column.name === name)?.distinct ?? 0;
  if (groups < FEWEST_GROUPS || groups * 1.2 > rows.train || (await labelsFollow(evidence, name))) return false;
  const [within = 1] = await evidence.db.numbers(
    `SELECT avg(spread) / (SELECT var_samp(target0) FROM labels) FROM (SELECT var_samp(known.target0) AS spread
     FROM train JOIN labels AS known ON train.rowid = known.rowid GROUP BY train.${identifier(name)})`,
  );
  if (within < ALIKE_LABELS) return true;
  const others = columns.filter((column) => column.name !== name && column.kind !== "id" && column.distinct <= groups);
  for (const column of others.slice(0, MOST_COLUMNS)) {
    const { means, isConstant } = await byValue(evidence, name, `train.${identifier(column.name)}`);
    if (isConstant && !hasMemory(means)) return true;
  }
  return false;
}
