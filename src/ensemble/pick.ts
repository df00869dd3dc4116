import { asLoss } from "../competition/metrics.js";
import { sortBy } from "../core/lists.js";
import type { Measure } from "../execution/events.js";
import { errorOf, type Judging } from "../training/leaderboard.js";

export const METHODS = {
  single: "single model",
  greedy: "greedy blend",
  vote: "vote",
  rankAverage: "rank average",
  stack: "stack",
  safer: "equal mean of untuned models",
} as const;

interface Measured {
  method: string;
  measure: Pick<Measure, "score" | "loss">;
}

/**
 * All but the greedy blend choose their members on the very rows that then measure them. That flatters the best of
 * many single models most, and a stack, whose weights are cross-fitted, least.
 */
const HANDICAPS: Record<string, number> = { [METHODS.greedy]: 1, [METHODS.stack]: 1.0025, [METHODS.single]: 1.015 };
const USUAL_HANDICAP = 1.01;

export type Picking = Judging & { competition: { rows: { train: number } } };

/** The fewer the rows, the further luck alone carries the best of many single models. */
function handicapOf({ competition }: Picking, method: string): number {
  const handicap = HANDICAPS[method] ?? USUAL_HANDICAP;
  return method === METHODS.single ? Math.max(handicap, 1 + 1 / Math.sqrt(competition.rows.train)) : handicap;
}

/**
 * The one figure by which solutions are compared; lower is better. A win on the metric alone is often luck, so the
 * smooth loss counts as much. A metric that moves in steps is left to the smooth loss, and an evaluator has the only say.
 */
export function riskOf(context: Picking, { method, measure }: Measured): number {
  const { metric } = context.competition.task;
  if (metric.isExternal) return asLoss(metric, measure.score);
  const risk = Math.sqrt(measure.loss * Math.max(0, errorOf(context, measure)));
  return risk * handicapOf(context, method);
}

/** The solution to submit. One that was `delivered` already gives way to none that scores worse, and wins a tie. */
export function pickBest<Each extends Measured>(
  context: Picking,
  measured: readonly Each[],
  delivered?: Each,
): Each | undefined {
  const { metric } = context.competition.task;
  const bar = delivered ? asLoss(metric, delivered.measure.score) : Infinity;
  const eligible = measured.filter(({ measure }) => asLoss(metric, measure.score) <= bar);
  // A perfect score has no risk at all, and the loss then decides.
  const byLoss = sortBy(delivered ? [delivered, ...eligible] : eligible, ({ measure }) => measure.loss);
  return sortBy(byLoss, (each) => riskOf(context, each))[0];
}
