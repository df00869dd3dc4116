import { uniq } from "es-toolkit/array";
import { clamp, range } from "es-toolkit/math";
import { FoldwiseError } from "../core/errors.js";
import { at } from "../core/lists.js";
import { isTyped } from "./columns.js";
import type { Competition } from "./competition.js";
import { afterGap, type Fold, givenFolds, groupFolds, latestDates, latestFolds, randomFolds } from "./folds.js";
import type { Database } from "./reading/database.js";
import { backtestCount, backtestMaker } from "./series/backtests.js";
import { outputCount } from "./task.js";

export interface FoldPlan {
  parts: number;
  /** Fewer than `parts` leaves some rows unvalidated; more repeats the split with new seeds. */
  folds: number;
  /** Only the last fold and the refit predict all of test. The others predict a few rows, for the checks. */
  predictsTestOnce?: boolean | undefined;
}

const MOST_GIVEN_FOLDS = 50;
/** A latest period of this many rows measures well enough alone, and older ones are less like test. */
const AMPLE_PERIOD_ROWS = 10_000;

/** On this many training rows one fold is a fair measure, so even a fairly tight clock is better spent on more models. */
const AMPLE_ROWS = 100_000;
/** With so many rows for the time, two fits that converge beat five that are cut short. */
const MANY_ROWS = { rows: 60_000, perSecond: 500, plan: { parts: 10, folds: 2 } };
/** A lone fold validates on about this many rows, and on at most an eighth. */
const HELD_OUT_ROWS = 50_000;

/** Few rows call for repeated folds, but not when thousands of columns make each fit slow. */
const MOST_REPEATED_LOAD = 25_000;

/** The most cells of a fit, for each core second of the run, at which there is time for so many folds. */
const FOLDS_BY_LOAD = [
  { load: 40_000, folds: 5 },
  { load: 120_000, folds: 3 },
];
/** A test set that is this much larger than train, and this large for the time, costs more to predict than to fit. */
const LARGE_TEST = { timesTrain: 2, rows: 20_000, predictionsPerSecond: 2000 };

export function planFolds(competition: Competition, coreSeconds: number, wanted?: number): FoldPlan {
  const { rows, task } = competition;
  const plan = wanted ? { parts: wanted, folds: wanted } : affordableFolds(competition, coreSeconds);
  const isLarge =
    !competition.validation.forecast &&
    rows.test > Math.max(LARGE_TEST.rows, LARGE_TEST.timesTrain * rows.train) &&
    (rows.test * outputCount(task) * plan.folds) / coreSeconds > LARGE_TEST.predictionsPerSecond;
  return isLarge && plan.folds > 1 ? { ...plan, predictsTestOnce: true } : plan;
}

/** More folds where rows are few and scores noisy, fewer where one fit is a large part of the time. */
function affordableFolds({ rows, columns, task, validation }: Competition, coreSeconds: number): FoldPlan {
  const load = (rows.train * Math.max(10, columns.filter(isTyped).length) * outputCount(task)) / coreSeconds;
  const affordable = FOLDS_BY_LOAD.find((row) => load <= row.load)?.folds ?? 1;
  if (validation.forecast) {
    const folds = Math.min(backtestCount(validation.forecast), affordable);
    return { parts: folds, folds };
  }
  if (validation.kind === "time") {
    const folds =
      validation.group && Math.min(rows.test, rows.train / 4) >= AMPLE_PERIOD_ROWS ? 1 : Math.min(3, affordable);
    return { parts: folds, folds };
  }
  if (affordable === 1 || (rows.train >= AMPLE_ROWS && load > 8000))
    return { parts: clamp(Math.round(rows.train / HELD_OUT_ROWS), 8, 50), folds: 1 };
  if (rows.train >= MANY_ROWS.rows && rows.train / coreSeconds > MANY_ROWS.perSecond) return MANY_ROWS.plan;
  if (affordable < 5) return { parts: 5, folds: affordable };
  const repeats = clamp(Math.floor(Math.min(3000 / rows.train, coreSeconds / 40, MOST_REPEATED_LOAD / load)), 1, 3);
  return { parts: 5, folds: 5 * repeats };
}

const unfit = (problem: string) =>
  new FoldwiseError("VALIDATION_UNFIT", { problem, remedy: "Pass --validation kfold, or name another column." });

/** Outside rows are never validated on, and train a fold only where its own rows of that time or group could. */
function withOutsideRows(
  { train, valid }: Fold,
  outside: readonly number[],
  times: readonly number[] | undefined,
  groups: readonly number[] | undefined,
): Fold {
  const start = times ? valid.reduce((least, row) => Math.min(least, at(times, row)), Infinity) : 0;
  const heldOut = new Set(groups ? Array.from(valid, (row) => groups[row]) : []);
  return {
    train: Int32Array.from([
      ...train,
      ...outside.filter((row) => (times ? at(times, row) < start : !heldOut.has(groups?.[row]))),
    ]),
    valid,
  };
}

/** Reads the table `roles`, whose own rows come before any outside ones. The maker outlives the database. */
export async function foldMaker(
  db: Database,
  { validation, rows, task }: Competition,
): Promise<(plan: FoldPlan, seed: number) => Fold[]> {
  const own = rows.train - rows.outside;
  if (validation.forecast) {
    const backtests = await backtestMaker(db, own);
    if (backtests(1).length === 0)
      throw new FoldwiseError("SERIES_UNFIT", {
        problem: "No series has enough history to test a forecast on.",
        remedy: "Give it at least four steps of each series.",
      });
    return ({ folds }) => backtests(folds);
  }
  const read = (column: string) => db.column<number>(`SELECT coalesce("${column}", -1) FROM roles ORDER BY rowid`);
  const groups = (validation.group ?? validation.twins) === undefined ? undefined : await read("group");
  const times = validation.time === undefined ? undefined : await read("time");
  // Dealing out each query's rows in turn leaves every fold a part of every query, as test has.
  const isStratified = task.group || validation.kind === "stratified";
  const strata = isStratified ? await read(task.group ? "query" : "target0") : undefined;
  const given =
    validation.foldColumn && (await db.column<string | null>(`SELECT fold FROM labels ORDER BY rowid LIMIT ${own}`));
  if (given && uniq(given).length > MOST_GIVEN_FOLDS)
    throw unfit(`"${validation.foldColumn}" has more than ${MOST_GIVEN_FOLDS} values, too many to be folds.`);

  const ownFolds = (plan: FoldPlan, seed: number): Fold[] => {
    const horizon = validation.horizon ?? 0;
    if (given) return givenFolds(given);
    if (times && validation.isByDate) return latestDates(times.slice(0, own), plan.folds);
    if (times) return latestFolds(times.slice(0, own), plan.folds, groups ? horizon / (1 + horizon) : horizon, groups);
    const split = (draw: number) =>
      groups
        ? groupFolds(groups.slice(0, own), plan.parts, draw, plan.folds, validation.twins ? strata : undefined)
        : randomFolds(own, plan.parts, draw, strata, plan.folds);
    return range(Math.ceil(plan.folds / plan.parts))
      .flatMap((repeat) => split((seed * 31 + repeat) % 2 ** 31))
      .slice(0, plan.folds);
  };
  return (plan, seed) => {
    const folds = ownFolds(plan, seed);
    if (folds.length === 0)
      throw unfit(
        `The training rows cannot be split by ${validation.foldColumn ?? validation.kind}: they have too few distinct values of it.`,
      );
    const outside = range(rows.outside).map((row) => own + row);
    const whole = outside.length === 0 ? folds : folds.map((fold) => withOutsideRows(fold, outside, times, groups));
    const { gap } = validation;
    const matured = times && gap ? whole.flatMap((fold) => afterGap(fold, times, gap, groups)) : whole;
    if (matured.length > 0) return matured;
    throw new FoldwiseError("VALIDATION_UNFIT", {
      problem: `--gap leaves no row to train on before the latest period of "${validation.timeColumn}".`,
      remedy: "Pass a shorter one, or give it more history.",
    });
  };
}
