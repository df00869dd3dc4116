import { uniq } from "es-toolkit/array";
import { clamp, range } from "es-toolkit/math";
import { uniformInt } from "pure-rand/distribution/uniformInt";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";
import { at, groupBy, sortBy } from "../core/lists.js";

/** Row indices of train. Every way of validating is just a maker of these. */
export interface Fold {
  train: Int32Array;
  valid: Int32Array;
}

export function shuffled<T>(values: readonly T[], seed: number): T[] {
  const random = xoroshiro128plus(seed);
  random.jump();
  const result = [...values];
  for (let index = result.length - 1; index > 0; index--) {
    const other = uniformInt(random, 0, index);
    [result[index], result[other]] = [at(result, other), at(result, index)];
  }
  return result;
}

function foldsFrom(parts: ArrayLike<number>, count: number, trains: (part: number, fold: number) => boolean): Fold[] {
  const rows = new Int32Array(parts.length).map((_, row) => row);
  return range(count)
    .map((fold) => ({
      train: rows.filter((row) => trains(at(parts, row), fold)),
      valid: rows.filter((row) => parts[row] === fold),
    }))
    .filter((fold) => fold.train.length > 0 && fold.valid.length > 0);
}

const others = (part: number, fold: number): boolean => part !== fold;

/**
 * Deals the rows out like cards, in order of `strata` when given, so that each fold gets its share of every class.
 * Only the first `most` folds are made.
 */
export function randomFolds(
  rows: number,
  count: number,
  seed: number,
  strata?: readonly number[],
  most = count,
): Fold[] {
  const order = shuffled(range(rows), seed);
  const parts = new Int32Array(rows);
  for (const [position, row] of (strata ? sortBy(order, (each) => at(strata, each)) : order).entries())
    parts[row] = position % count;
  return foldsFrom(parts, Math.min(count, most), others);
}

/** The user's own folds. A row with none, or with a negative number, is only ever trained on. */
export function givenFolds(names: readonly (string | null)[]): Fold[] {
  const distinct = uniq(names).filter((name) => name !== null && !(Number(name) < 0));
  return foldsFrom(
    names.map((name) => distinct.indexOf(name)),
    distinct.length,
    others,
  );
}

/** Whole groups, the largest first, each to the fold that then has the fewest rows of its stratum. */
export function groupFolds(
  groups: readonly number[],
  count: number,
  seed: number,
  most = count,
  strata?: readonly number[],
): Fold[] {
  const members = [...groupBy(range(groups.length), (row) => at(groups, row)).values()];
  const sizesOf = new Map<number | undefined, number[]>();
  const parts = new Int32Array(groups.length);
  for (const rows of sortBy(shuffled(members, seed), (each) => -Math.round(Math.log2(each.length)))) {
    const stratum = strata?.[at(rows, 0)];
    const sizes = sizesOf.get(stratum) ?? range(count).fill(0);
    sizesOf.set(stratum, sizes);
    const smallest = sizes.indexOf(Math.min(...sizes));
    sizes[smallest] = at(sizes, smallest) + rows.length;
    for (const row of rows) parts[row] = smallest;
  }
  return foldsFrom(parts, Math.min(count, most), others);
}

/**
 * The last `count` periods, oldest first, each predicted from all that came before it. With `groups`, every
 * group is cut at its own times. Rows of one moment are never parted.
 */
export function latestFolds(
  times: readonly number[],
  count: number,
  horizon: number,
  groups?: readonly number[],
): Fold[] {
  // Together the periods leave the first fold at least 40% of the rows to learn from.
  const period = clamp(horizon, 0.05, Math.min(0.25, 0.6 / count));
  const parts = new Int32Array(times.length);
  for (const rows of groupBy(range(times.length), (row) => groups?.[row]).values()) {
    const ordered = Float64Array.from(rows, (row) => at(times, row)).sort();
    const starts = range(count).map(
      (fold) => ordered[Math.round(ordered.length * (1 - (count - fold) * period))] ?? Infinity,
    );
    for (const row of rows) {
      parts[row] = times[row] === ordered[0] ? -1 : starts.findLastIndex((start) => at(times, row) >= start);
    }
  }
  return foldsFrom(parts, count, (part, fold) => part < fold);
}

/** The last `count` dates, oldest first, each predicted from all that came before it. */
export function latestDates(times: readonly number[], count: number): Fold[] {
  const dates = uniq(times).sort((a, b) => a - b);
  // The first fold keeps at least 40% of the dates to learn from.
  const periods = dates.slice(-clamp(Math.floor(0.6 * dates.length), 1, count));
  return foldsFrom(
    times.map((time) => periods.indexOf(time)),
    periods.length,
    (part, fold) => part < fold,
  );
}

/** Without the training rows that lie within `gap` before the period of their group. Nothing if that leaves none. */
export function afterGap(
  { train, valid }: Fold,
  times: readonly number[],
  gap: number,
  groups?: readonly number[],
): Fold[] {
  const starts = new Map<number | undefined, number>();
  for (const row of valid) starts.set(groups?.[row], Math.min(at(times, row), starts.get(groups?.[row]) ?? Infinity));
  const matured = train.filter((row) => at(times, row) <= (starts.get(groups?.[row]) ?? Infinity) - gap);
  return matured.length > 0 ? [{ train: matured, valid }] : [];
}

/** Which rows get an out-of-fold prediction. */
export function validatedMask(folds: readonly Fold[], rows: number): Uint8Array {
  const mask = new Uint8Array(rows);
  for (const fold of folds) for (const row of fold.valid) mask[row] = 1;
  return mask;
}
