import { clamp } from "es-toolkit/math";
import { outputsPerTarget, type Shape } from "../competition/shape.js";
import type { Params } from "../solution/graph.js";
import type { Grant } from "./allocator.js";
import type { Accounts } from "./timetable.js";

/** What the cost of one fit depends on. */
export interface FitSize extends Pick<Shape, "rows" | "columns" | "targets" | "outputs" | "forecast"> {
  /** Validation and test rows. */
  predictedRows: number;
}

export const fitSize = ({ rows, columns, targets, outputs, testRows, forecast }: Shape): FitSize => ({
  forecast,
  rows,
  columns,
  targets,
  outputs,
  predictedRows: testRows,
});

/**
 * The param of a family that buys score with time. A `distance` is the rounds times the learning rate that the
 * baseline needed, which is roughly the same at any rate; it is undefined where the baseline has no such thing.
 */
export interface Effort {
  param: string;
  /** Two small amounts at which to time a fit, for a cost that grows in a line. */
  probe?: [number, number];
  /** The rows to time it on, where a few tell the cost of all. */
  probedRows?(params: Params): number;
  /** The amounts to choose from, for a cost that is reckoned instead. */
  levels?: readonly number[];
  /** Below this a fit is not worth making. */
  fewest(params: Params, distance: number | undefined): number;
  /** The params that make the most of an amount. */
  spend(amount: number, params: Params, distance: number | undefined): Params;
  /** The distance of a fit that stopped after so many rounds. */
  distance?(params: Params, rounds: number): number;
  /** The params of a fit that is a trial, and learns at least `haste` times as fast. */
  hasten?(params: Params, haste: number): Params;
}

export function plainEffort(effort: { param: string; fewest: number; most: number; probe: [number, number] }): Effort {
  const { param, fewest, most, probe } = effort;
  return { param, probe, fewest: () => fewest, spend: (amount) => ({ [param]: Math.min(amount, most) }) };
}

/** A model to size, by its family's properties. */
export interface Sizable {
  params: Params;
  isRequired: boolean;
  /** Whether it needs all its rows. */
  isWhole?: boolean;
  effort?: Effort | undefined;
  cost(params: Params, size: FitSize): number;
}

/** What a model's cost is reckoned from. */
export interface Costing {
  size: FitSize;
  /** How much longer this machine takes than the families' costs say. */
  slowdown: number;
  distance: number | undefined;
}

export interface Allowance extends Costing {
  /** A fold's fair share of the time. */
  foldSeconds: number;
  /** The most that a fold can take if all are to be done by the deadline. */
  mostFoldSeconds: number;
}

/** A short probe can underrate a fit by a third, and a model that misses the deadline is lost whole. */
const SAFE_SHARE = 0.65;

/** A grant, fold by fold. */
export function allowanceOf(
  { coreSeconds, mostSeconds }: Pick<Grant, "coreSeconds" | "mostSeconds">,
  { folds, workers }: Pick<Accounts, "folds" | "workers">,
  costing: Costing,
): Allowance {
  // A fold has one core, however many are idle.
  const mostFoldSeconds = (SAFE_SHARE * mostSeconds) / workers / Math.ceil(folds / workers);
  return { ...costing, mostFoldSeconds, foldSeconds: Math.min(coreSeconds / folds, mostFoldSeconds) };
}

/** What a probe measured of one fold. */
export interface Pace {
  setupSeconds: number;
  roundSeconds: number;
}

/** The least sample of a model that is cut down to its time, and of one that is cut down to memory. */
const LEAST_ROWS = { timed: 2000, ample: 20_000, perClass: 20 };
/** An overrun of a fair share by less than a quarter is not worth a sample. */
const TOLERATED_SHARE = 0.8;

const leastRows = (size: FitSize): number =>
  Math.min(size.rows, Math.max(LEAST_ROWS.timed, Math.round(LEAST_ROWS.perClass * outputsPerTarget(size))));

const sampled = (params: Params, size: FitSize): FitSize => ({
  ...size,
  rows: Math.min(size.rows, Number(params.maxRows ?? Infinity)),
});

/** The seconds of one fold of a model at its cheapest: its least effort and, if it may be cut down, its least sample. */
export function leastFoldSeconds(model: Sizable, { size, slowdown, distance }: Costing): number {
  const { params, effort, isRequired } = model;
  const least = effort ? { ...params, [effort.param]: Math.ceil(effort.fewest(params, distance)) } : params;
  const most = sampled(params, size);
  const rows = isRequired ? leastRows(most) : Math.min(most.rows, LEAST_ROWS.ample);
  return slowdown * model.cost(least, model.isWhole ? size : { ...size, rows });
}

/** A probe sees about so much, and the runtime scales its time up. */
const PROBED = { rows: 100_000, targets: 4, share: 0.1 };

export const probedRows = (effort: Effort, params: Params): number => effort.probedRows?.(params) ?? PROBED.rows;

/** The two amounts at which to time a model: the family's, unless those would use up much of the grant. */
export function probeAmounts(
  model: Sizable,
  effort: Effort,
  size: FitSize,
  coreSeconds: number,
): [number, number] | undefined {
  if (!effort.probe) return undefined;
  const [few, more] = effort.probe;
  const targets = Math.min(size.targets, PROBED.targets);
  const rows = Math.min(sampled(model.params, size).rows, probedRows(effort, model.params));
  const probed = { ...size, rows, targets, outputs: targets * outputsPerTarget(size), predictedRows: 0 };
  const costAt = (amount: number) => model.cost({ ...model.params, [effort.param]: amount }, probed);
  const affordable = Math.max(1, PROBED.share * coreSeconds) / (costAt(few + 1) - costAt(few));
  return [few, clamp(Math.floor(affordable), few + 2, more)];
}

export function paceOf({ amounts: rounds, seconds }: { amounts: [number, number]; seconds: [number, number] }): Pace {
  const [few, more] = seconds;
  // The first fit also pays for cold caches, which can hide the difference.
  const roundSeconds = Math.max((more - few) / (rounds[1] - rounds[0]), more / rounds[1] / 3);
  return { roundSeconds, setupSeconds: Math.max(0, more - rounds[1] * roundSeconds) };
}

/**
 * Params with which a timed model converges inside its allowance, since one that is cut off early wastes its time.
 * Undefined when it cannot and is not required.
 */
export function sizeByPace(model: Sizable, effort: Effort, pace: Pace, allowance: Allowance): Params | undefined {
  const { params, isRequired } = model;
  const { foldSeconds, distance } = allowance;
  const affordable = Math.max(foldSeconds - pace.setupSeconds, foldSeconds / 4) / pace.roundSeconds;
  const fewest = effort.fewest(params, distance);
  if (affordable < fewest && !isRequired) return undefined;

  const size = sampled(params, allowance.size);
  const affordableShare = foldSeconds / (pace.setupSeconds + fewest * pace.roundSeconds);
  const rows = Math.max(leastRows(size), Math.round(size.rows * affordableShare));
  const sample = affordableShare < TOLERATED_SHARE && rows < size.rows ? { maxRows: rows } : {};
  return { ...params, ...sample, ...effort.spend(Math.round(Math.max(fewest, affordable)), params, distance) };
}

/** As `sizeByPace`, for a model whose cost is reckoned: the highest level that fits, or else a sample of the rows. */
export function sizeByCost(model: Sizable, allowance: Allowance): Params | undefined {
  const { params, effort, isRequired } = model;
  const { foldSeconds, mostFoldSeconds, slowdown, distance } = allowance;
  const size = sampled(params, allowance.size);
  const safeSeconds = mostFoldSeconds / slowdown;
  if (effort?.levels) {
    const choices = effort.levels.map((level) => ({ ...params, ...effort.spend(level, params, distance) }));
    const best = choices.findLast((choice) => model.cost(choice, size) <= Math.min(foldSeconds, safeSeconds));
    return best ?? (isRequired ? choices[0] : undefined);
  }
  if (model.isWhole) return params;
  const rowsIn = (seconds: number) => Math.round((size.rows * seconds) / model.cost(params, size));
  const fair = Math.max(LEAST_ROWS.ample, rowsIn(foldSeconds));
  const rows = Math.max(leastRows(size), Math.min(fair, rowsIn(safeSeconds)));
  return rows < size.rows ? { ...params, maxRows: rows } : params;
}

/**
 * The most rows that a worker's memory lets a model have. A family's own `mostCells` is for a short run: a clock of
 * hours is taken as leave to use the memory that there is.
 */
export function rowsInMemory(columns: number, cellsPerFit: number, runSeconds: number, mostCells?: number): number {
  const cells = mostCells ? Math.min(cellsPerFit / 4, mostCells * Math.max(1, runSeconds / 600)) : cellsPerFit;
  return Math.max(LEAST_ROWS.ample, Math.floor(cells / columns));
}

/** The baseline is fitted dozens of times, so it gets this many cells for each core second of the run. */
const BASELINE = { cellsPerSecond: 12_000, leastSeconds: 60, mostSeconds: 600, leastColumns: 10, leastRows: 500 };

export function baselineRows({ columns, outputs }: Pick<Shape, "columns" | "outputs">, coreSeconds: number): number {
  const cells = clamp(coreSeconds, BASELINE.leastSeconds, BASELINE.mostSeconds) * BASELINE.cellsPerSecond;
  return Math.max(BASELINE.leastRows, Math.round(cells / (Math.max(BASELINE.leastColumns, columns) * outputs)));
}

/** Racing drops about a third of the fits, so this much of the time for all folds is enough for them. */
const ENOUGH_FOR_FULL_CV = 0.7;

/** How many folds each idea is tried on, when the time covers only `covered` of their full CVs; undefined for all. */
export function partialFolds(covered: number, folds: number): number | undefined {
  if (!(covered < ENOUGH_FOR_FULL_CV) || folds < 2) return undefined;
  return covered * folds < 2.5 ? 1 : 2;
}
