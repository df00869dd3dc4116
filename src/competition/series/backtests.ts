import { clamp, range } from "es-toolkit/math";
import type { Fold } from "../folds.js";
import { type Database, identifier } from "../reading/database.js";
import { type Forecast, keysOf, positionOf } from "./forecast.js";
import { scaleLag } from "./frequency.js";

/** The fewer the series, the more backtests it takes to tell one model from another. */
const MOST_BACKTESTS = [
  { series: 200, backtests: 2 },
  { series: 20, backtests: 3 },
  { series: 0, backtests: 5 },
];
/** The earliest backtest has at least this share of the history, and so many seasons. */
const LEAST_HISTORY = { share: 0.4, seasons: 1.2 };
/** With so many, whole series are what errors are resampled by. */
const MANY_SERIES = 20;

export function backtestCount({ series, steps, backtestSteps, seasons: [season = 0] }: Forecast): number {
  const spare = steps - Math.max(LEAST_HISTORY.share * steps, LEAST_HISTORY.seasons * season);
  const most = MOST_BACKTESTS.find((each) => series >= each.series)?.backtests ?? 1;
  return clamp(Math.floor(spare / backtestSteps), 1, most);
}

/** Each series' mean change over a season or, where it has no season to show, over a step. */
const scalesSql = ({ frequency, seasons }: Forecast): string => `
  means AS (SELECT series, step, avg(target0) AS label FROM placed JOIN labels ON labels.rowid = row GROUP BY ALL),
  changes AS (SELECT series, any_value(apart) AS apart, avg(abs(now.label - earlier.label)) AS change
    FROM (FROM means, (SELECT DISTINCT unnest([1, ${scaleLag(frequency, seasons)}]) AS apart)) AS now
    JOIN means AS earlier USING (series) WHERE earlier.step = now.step - apart GROUP BY series, apart),
  scales AS (SELECT series, arg_max(change, apart) AS scale FROM changes GROUP BY series)`;

/**
 * For each `row` of train: its `window`, from 0 for the latest backtest, whether its series `has_history` enough before
 * that, and its `scale` under MASE.
 */
export function backtestRolesSql(forecast: Forecast, isScaled: boolean): string {
  const { time, backtestSteps, endTogether, series } = forecast;
  const roles = [
    "row",
    `coalesce("time", min("time") OVER ()) AS "time"`,
    (series >= MANY_SERIES || !endTogether) && `number AS "group"`,
    `coalesce((origin - step) // ${backtestSteps}, 1000000) AS "window"`,
    `coalesce(origin - ("window" + 1) * ${backtestSteps} - opening + 1 >= greatest(2, (origin - opening) / 4), false)::INT AS has_history`,
    isScaled && "coalesce(scale, 0) AS scale",
  ];
  return `WITH placed AS (SELECT rowid AS row, ${identifier(time)} AS "time", ${keysOf(forecast)} AS series, ${positionOf(forecast)} AS step FROM train),
  spans AS (SELECT series, row_number() OVER (ORDER BY min(row)) AS number, min(step) AS opening, ${endTogether ? "max(max(step)) OVER ()" : "max(step)"} AS origin FROM placed GROUP BY series)${isScaled ? `,${scalesSql(forecast)}` : ""}
  SELECT ${roles.filter(Boolean).join(", ")} FROM placed JOIN spans USING (series)${isScaled ? " LEFT JOIN scales USING (series)" : ""}`;
}

/** Reads the table `roles`, whose first `own` rows may be validated on. The oldest backtest comes first. */
export async function backtestMaker(db: Database, own: number): Promise<(count: number) => Fold[]> {
  // One small number a row, since there are millions: the window, and in the last bit whether it is scored.
  const [packed = []] = await db.columns<number>(
    `SELECT (2 * least("window", 100) + (has_history = 1 AND rowid < ${own})::INT)::INT FROM roles ORDER BY rowid`,
  );
  const codes = Uint8Array.from(packed);
  const rowsWhere = (test: (code: number) => boolean) => {
    const rows = new Int32Array(codes.length);
    let size = 0;
    codes.forEach((code, row) => {
      if (test(code)) rows[size++] = row;
    });
    return rows.slice(0, size);
  };
  return (count) =>
    range(count)
      .reverse()
      .map((back) => ({
        train: rowsWhere((code) => code >> 1 > back),
        valid: rowsWhere((code) => code === 2 * back + 1),
      }))
      .filter(({ train, valid }) => train.length > 0 && valid.length > 0);
}
