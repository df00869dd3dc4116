import { z } from "zod";
import { FoldwiseError } from "../../core/errors.js";
import { count, percent } from "../../core/format.js";
import { listed, sortBy } from "../../core/lists.js";
import type { Column } from "../columns.js";
import { type Finding, guessed, known } from "../detection/finding.js";
import { requireColumn } from "../detection/roles.js";
import { type Evidence, isKey, type Validation } from "../detection/validation.js";
import type { MainTables } from "../main-tables.js";
import { type Metric, metricOf } from "../metrics.js";
import { type Database, identifier } from "../reading/database.js";
import type { Task } from "../task.js";
import { positionSql, seasonsOf, stepText } from "./frequency.js";
import { findSeries, fixedColumns, type Layout, layoutSchema, seriesSql } from "./layout.js";

export const forecastSchema = layoutSchema.extend({
  /** How many steps past the history the rows to predict reach. */
  horizon: z.int(),
  /** The steps of one backtest: the horizon, unless the history is too short for that. */
  backtestSteps: z.int(),
  seasons: z.array(z.int()),
  series: z.int(),
  /** The median series' length. */
  steps: z.int(),
  zeroShare: z.number(),
  /** The columns that change within a series: those that are known in advance, and those that only have a past. */
  known: z.array(z.string()),
  past: z.array(z.string()),
  /** Whether the rows to predict were made from --horizon. */
  isBuilt: z.boolean(),
});
export type Forecast = z.infer<typeof forecastSchema>;

export interface SeriesRequest extends Evidence {
  split: Finding<Validation>;
  tables: Pick<MainTables, "train" | "later">;
  task: Task;
  pooledBy: string | undefined;
  /** The user's --series. */
  keys: readonly string[] | undefined;
  past: readonly string[];
  warn(message: string): void;
}

/** Further ahead than this, a test set is a later sample rather than a forecast. A plain count may only number rows. */
const MOST_STEPS = { dates: 2000, lonelyCount: 200 };
const LATER_SHARE = 0.9;
const NOTABLE = { gaps: 0.01, short: 0.02 };
const FEWEST_STEPS = 8;
const LIKELY_SEASONS = [4, 7, 12, 24, 52];
/** A season is taken where values so far apart differ by this share of what those a step nearer or further do. */
const CLEAR_SEASON = 0.9;

export const keysOf = ({ keys }: Pick<Layout, "keys">): string => seriesSql(keys.map(identifier));
export const positionOf = ({ time, frequency }: Layout): string => positionSql(identifier(time), frequency);

/** Train's rows that have a time, as `series`, `step` and `label`. */
const placedSql = (layout: Layout): string =>
  `SELECT series, step, target0 AS label FROM (SELECT ${keysOf(layout)} AS series, ${positionOf(layout)} AS step FROM train) POSITIONAL JOIN labels WHERE step NOT NULL`;

/** Numbered steps come with no calendar. */
async function seasonInData(db: Database, layout: Layout): Promise<number[]> {
  const differences = LIKELY_SEASONS.flatMap((season) => [season - 1, season, season + 1]).map(
    (lag) => `abs(label - lag(label, ${lag}) OVER own) / (avg(abs(label)) OVER (PARTITION BY series) + 1e-12)`,
  );
  const means = await db.numbers(
    `SELECT avg(COLUMNS(*)) FROM (SELECT ${differences.join(", ")} FROM (${placedSql(layout)}) WINDOW own AS (PARTITION BY series ORDER BY step))`,
  );
  const isClear = (_: number, index: number) => {
    const [nearer, own, further] = means.slice(3 * index);
    return Boolean(nearer && further && (own ?? Infinity) < CLEAR_SEASON * Math.min(nearer, further));
  };
  // A season's multiples are clear too, and a true cycle of 12 may hold a weaker one of 4.
  const clear = LIKELY_SEASONS.filter(isClear);
  const differenceAt = (season: number) => means[3 * LIKELY_SEASONS.indexOf(season) + 1] ?? 0;
  const least = Math.min(...clear.map(differenceAt));
  return clear.filter((season) => CLEAR_SEASON * differenceAt(season) <= least).slice(0, 1);
}

async function measure(db: Database, layout: Layout) {
  await db.columns(
    `CREATE OR REPLACE TABLE spans AS SELECT series, max(step) AS latest, latest - min(step) + 1 AS span, count(*) AS size,
       count(DISTINCT step) AS steps, count(*) FILTER (label = 0) AS zeros FROM (${placedSql(layout)}) GROUP BY series`,
  );
  const origin = layout.endTogether ? "(SELECT max(latest) FROM spans)" : "latest";
  const [horizon = 0, laterShare = 0] = await db.numbers(
    `SELECT max(step - ${origin}), avg((step > ${origin})::INT) FROM (SELECT ${keysOf(layout)} AS series, ${positionOf(layout)} AS step FROM test) LEFT JOIN spans USING (series)`,
  );
  const [series = 0, steps = 0, zeroShare = 0, repeats = 0, gapShare = 0, short = 0, ended = 0] = await db.numbers(
    `SELECT count(*), floor(median(span)), sum(zeros) / sum(size), sum(size - steps), 1 - sum(steps) / sum(span),
       count(*) FILTER (steps < ${FEWEST_STEPS}), count(*) FILTER (latest <= overall - ${horizon ?? 0} AND is_asked)
     FROM (SELECT *, max(latest) OVER () AS overall, series IN (SELECT ${keysOf(layout)} FROM test) AS is_asked FROM spans)`,
  );
  return { horizon, laterShare, series, steps, zeroShare, repeats, gapShare, short, ended };
}

function warningsOf(forecast: Forecast, { repeats, gapShare, short, ended }: Awaited<ReturnType<typeof measure>>) {
  const { time, keys, frequency, series, horizon, backtestSteps, endTogether } = forecast;
  const of = `${count(series)} series`;
  return [
    repeats > 0 &&
      `${count(repeats)} rows repeat the ${listed([...keys, time])} of another. A series takes their mean; if they should be added up, sum them first.`,
    gapShare > NOTABLE.gaps &&
      `${percent(gapShare)} of the steps in "${time}" (one each ${stepText(frequency)}) have no row or no target. They count as unknown; if they mean 0, add rows that say so.`,
    short / series > NOTABLE.short &&
      `${count(short)} of the ${of} have fewer than ${FEWEST_STEPS} rows of history. Their forecasts are rough, and the backtests hardly cover them.`,
    endTogether &&
      ended > 0 &&
      `${count(ended)} of the ${of} stopped a horizon or more before the table's end in "${time}". They are forecast for the same steps as the rest, as if they went on.`,
    backtestSteps < horizon &&
      `The history is too short to test ${count(horizon)} steps ahead, so the backtests cover ${count(backtestSteps)}. The expected score and the intervals promise too much for later steps.`,
  ].filter((warning) => warning !== false);
}

async function searched({ db, columns, split, tables, ...request }: SeriesRequest, time: string) {
  const keys = request.keys?.map((name) => requireColumn(name, tables.train.table, "--series"));
  const others = columns.filter(({ name }) => name !== time);
  const candidates = keys
    ? others.filter(({ name }) => keys.includes(name))
    : sortBy(others.filter(isKey), ({ kind }) => Number(kind !== "category")).slice(0, 40);
  const found = await findSeries(db, {
    rows: "train",
    time: {
      name: time,
      sql: identifier(time),
      isDate: columns.some(({ name, kind }) => name === time && kind === "datetime"),
    },
    candidates: candidates.map(({ name }) => ({ name, sql: identifier(name) })),
    areGiven: keys !== undefined,
  });
  const layout = found?.frequency && { ...found, frequency: found.frequency, time, endTogether: !split.value.group };
  return { keys: found?.keys, layout };
}

async function withSeries(request: SeriesRequest): Promise<Validation> {
  const { db, columns, rows, task, pooledBy } = request;
  const [validation, given] = [request.split.value, request.tables.later];
  if (validation.timeColumn === undefined) return validation;
  const found = given?.layout
    ? { keys: given.layout.keys, layout: given.layout }
    : await searched(request, validation.timeColumn);
  // A key that is the same in every row is no column of the models'.
  const series = found.keys?.filter((key) => columns.some(({ name }) => name === key));
  const plain = series && !validation.group ? { ...validation, series } : validation;
  const areAmounts = task.targets.every(({ kind }) => kind === "regression") && task.metric.family !== "ranking";
  if (!series || !found.layout || !areAmounts || pooledBy || rows.test === 0) return plain;

  const layout = { ...found.layout, keys: series };
  const measured = await measure(db, layout);
  const { horizon, steps, zeroShare } = measured;
  const isNumbered = layout.frequency.unit === "number";
  const most = isNumbered && series.length === 0 ? MOST_STEPS.lonelyCount : MOST_STEPS.dates;
  if (!given?.isBuilt && !(measured.laterShare >= LATER_SHARE && horizon <= most)) return plain;

  const others = columns.filter(({ name, kind }) => kind !== "id" && name !== layout.time && !series.includes(name));
  const expressions = others.map(({ name }) => ({ name, sql: identifier(name) }));
  const fixed = await fixedColumns(db, "train", series.map(identifier), expressions);
  const forecast: Forecast = {
    ...layout,
    horizon,
    backtestSteps: Math.max(1, Math.min(horizon, Math.floor(steps / 2))),
    seasons: (isNumbered ? await seasonInData(db, layout) : seasonsOf(layout.frequency)).filter((each) => each < steps),
    series: measured.series,
    steps,
    zeroShare: Number(zeroShare.toFixed(3)),
    known: others.map(({ name }) => name).filter((name) => !fixed.includes(name)),
    past: [...request.past],
    isBuilt: given?.isBuilt ?? false,
  };
  warningsOf(forecast, measured).forEach(request.warn);
  return { ...plain, forecast };
}

/** A split, with the series that its rows form, and the forecast that test then is. */
export async function forecastValidation(request: SeriesRequest): Promise<Finding<Validation>> {
  const { split, tables } = request;
  const value = await withSeries(request);
  if (value.forecast)
    return known(value, `each fold is a backtest that forecasts ${count(value.forecast.backtestSteps)} later steps`);
  if (!tables.later) return { ...split, value };
  return known(
    value,
    `the rows to predict come after the rest in "${value.timeColumn}", so each fold predicts a later period`,
  );
}

/** What stands in for MASE where the rows are no forecast. A user who asked for it is told so instead. */
export function withoutSeries(
  metric: Finding<Metric>,
  isGiven: boolean,
  warn: (message: string) => void,
): Finding<Metric> {
  const cause = "MASE needs series whose next steps are to be predicted, and these rows form none";
  if (isGiven)
    throw new FoldwiseError("METRIC_UNFIT", {
      problem: `${cause}.`,
      remedy: "With one dated table, pass --horizon. Otherwise pass --metric mae.",
    });
  warn(`${cause}, so MAE stands in for it.`);
  return guessed(metricOf("mae"), `${metric.reason}, but ${cause}`);
}

/** More rows than this cost memory and time, and the latest steps say most. */
const KEPT = { rows: 6_000_000, horizons: 5 };

/** Leaves only the latest steps of a very long table in `train` and `labels`. Gives the rows that are left. */
export async function keepLatest(
  db: Database,
  forecast: Forecast,
  rows: number,
  warn: (message: string) => void,
): Promise<number> {
  const { series, horizon, seasons, endTogether } = forecast;
  const steps = Math.max(Math.floor(KEPT.rows / series), KEPT.horizons * horizon, 3 * (seasons[0] ?? 1));
  if (rows <= KEPT.rows || steps >= forecast.steps) return rows;
  forecast.steps = steps;
  const position = positionOf(forecast);
  const isKept = `${position} > max(${position}) OVER (${endTogether ? "" : `PARTITION BY ${keysOf(forecast)}`}) - ${steps}`;
  await db.run(`CREATE TABLE latest AS SELECT rowid AS place FROM train QUALIFY ${isKept}`);
  for (const table of ["train", "labels"])
    await db.run(`CREATE OR REPLACE TABLE ${table} AS FROM ${table} WHERE rowid IN (FROM latest) ORDER BY rowid`);
  warn(
    `The table has more than ${count(KEPT.rows)} rows, so only the latest ${count(steps)} steps of each series are used.`,
  );
  const [left = 0] = await db.numbers("SELECT count(*) FROM latest");
  return left;
}

/** Whether a column only says which series and step a row is of, or is fixed by its series. */
export const onlyPlaces = (
  { validation: { forecast }, columns }: { validation: Validation; columns: readonly Column[] },
  name: string,
): boolean =>
  forecast !== undefined && !forecast.known.includes(name) && !columns.some((each) => each.name === name && each.from);
