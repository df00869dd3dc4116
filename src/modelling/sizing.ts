import { clamp } from "../run/lists.js";
import type { ModelPlan } from "./portfolio.js";

export interface Pace {
  /** What a fold costs before its first round. */
  setupSeconds: number;
  roundSeconds: number;
}

export interface Allowance {
  foldSeconds: number;
  rows: number;
  /** Rounds times learning rate that the yardstick needed: roughly the same at any rate. */
  distance: number;
}

const FASTEST_RATE = 0.3;
/** Above this, stopping short with smaller steps costs less than arriving with larger ones. */
const BRISK_RATE = 0.1;
const USUAL_LEAVES = 63;
const MOST_ROUNDS = 8000;
/** The folds' forests are averaged, so a test row meets several times this many. */
const TREES = { fewest: 24, most: 160 };
/** For the models whose round is a pass over the rows. */
const PASSES: Record<string, typeof TREES> = {
  "model.mlp": { fewest: 8, most: 60 },
  "model.fm": { fewest: 30, most: 300 },
  "model.deepfm": { fewest: 6, most: 40 },
  "model.multitask": { fewest: 6, most: 40 },
};
const CENTRES = [8000, 5000, 3500, 2000, 1200, 700];
/** How much further than the yardstick each family usually has to go. */
const DISTANCE: Record<string, number> = { "model.catboost": 3, "model.xgboost": 1.2 };

/** These expand each category into many columns, so their matrices are several times a tree model's. */
const EXPANDED_CELLS: Record<string, number> = { "model.linear": 10e6, "model.mlp": 15e6 };

/** The most cells that a model is fitted on. A clock of hours is taken as leave to use the memory that there is. */
export function mostCells({ type }: ModelPlan, cellsPerFit: number, seconds: number): number {
  const expanded = EXPANDED_CELLS[type];
  return expanded ? Math.min(cellsPerFit / 4, expanded * Math.max(1, seconds / 600)) : cellsPerFit;
}

export const isBoosted = (plan: Pick<ModelPlan, "params">): boolean => typeof plan.params.learningRate === "number";

export const isForest = ({ type }: ModelPlan): boolean =>
  type === "model.random_forest" || type === "model.extra_trees";

/** The two round counts at which to time a model, or undefined for one that has no rounds. */
export function probeRounds(plan: ModelPlan): [number, number] | undefined {
  if (isBoosted(plan)) return [2, 18];
  if (plan.type in PASSES) return [1, 3];
  return isForest(plan) ? [1, 4] : undefined;
}

/**
 * Params with which a model converges inside its allowance, since one that is cut off early wastes its time.
 * Undefined when it cannot and is not required.
 */
export function fitToClock(plan: ModelPlan, pace: Pace, allowance: Allowance): Record<string, unknown> | undefined {
  const affordable = Math.max(allowance.foldSeconds - pace.setupSeconds, allowance.foldSeconds / 4) / pace.roundSeconds;
  const stride = Math.sqrt(Math.max(1, Number(plan.params.leaves ?? 0) / USUAL_LEAVES));
  const distance = (allowance.distance * (DISTANCE[plan.type] ?? 1.2) * (plan.params.extraTrees ? 2 : 1)) / stride;
  const span = PASSES[plan.type] ?? TREES;
  const fewest = isBoosted(plan) ? clamp(distance / FASTEST_RATE / 2, 30, 150) : span.fewest;
  if (affordable < fewest && !plan.isRequired) return undefined;

  const affordableShare = allowance.foldSeconds / (pace.setupSeconds + fewest * pace.roundSeconds);
  const rows = Math.min(allowance.rows, Number(plan.params.maxRows ?? Infinity));
  const sample =
    affordableShare < 0.8 && rows > 2000 ? { maxRows: Math.max(2000, Math.round(rows * affordableShare)) } : {};
  const rounds = Math.round(Math.max(fewest, affordable));
  if (!isBoosted(plan)) return { ...plan.params, ...sample, rounds: Math.min(rounds, span.most) };
  const wanted = Number(plan.params.learningRate);
  const needed = (1.25 * distance) / rounds;
  const rate = plan.type === "model.catboost" ? needed : Math.min(needed, Math.sqrt(BRISK_RATE * needed));
  const learningRate = Number(clamp(rate, wanted, Math.max(wanted, FASTEST_RATE)).toPrecision(2));
  return { ...plan.params, ...sample, learningRate, rounds: Math.min(MOST_ROUNDS, Math.round(rounds * 1.15)) };
}

/** A kernel model's cost is matrix algebra, which can be reckoned without a probe. */
export function kernelToClock(
  plan: ModelPlan,
  { foldSeconds, rows }: Allowance,
  targets: number,
): Record<string, unknown> | undefined {
  const seconds = (centres: number) =>
    (rows <= centres ? rows ** 3 / 8e10 : (rows * centres ** 2) / 2.5e10) + (rows * Math.min(rows, centres)) / 5e7;
  const centres =
    CENTRES.find((each) => targets * seconds(each) <= foldSeconds) ?? (plan.isRequired ? CENTRES.at(-1) : undefined);
  return centres === undefined ? undefined : { centres, ...plan.params };
}
