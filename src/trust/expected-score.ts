import { clamp, sum } from "es-toolkit/math";
import type { Competition } from "../competition/competition.js";
import { deviation, sortBy } from "../core/lists.js";
import type { Ensemble } from "../ensemble/blending.js";
import type { EstimateParts, Interval } from "../execution/estimates.js";
import type { Measure } from "../execution/events.js";
import { JobFailure } from "../execution/jobs.js";
import type { FitContext } from "../training/context.js";
import { backtestWeights, historyAllowance } from "./backtest-weights.js";
import { baselineKey, hasSkill } from "./skill.js";

/** Of a normal distribution, for 90% in the middle. */
const Z = 1.645;
/** Each row also trains the models that predict the others, so a CV score varies more than a mean of as many rows. */
const CV_VARIANCE = 1.75;
/** A forecast's series share their luck, which two or three backtests cannot measure. It is about this share of the error. */
const PERIOD_SHARE = 0.08;
const MOST_CANDIDATES = 60;
const MOST_SEGMENT_COLUMNS = 30;
const CORRELATIONS = ["mcc", "qwk", "gini", "pearson", "spearman"];

function boundsOf({ family, higherIsBetter }: Competition["task"]["metric"]): [number, number] {
  if (!higherIsBetter) return [0, Infinity];
  if (family === "r2") return [-Infinity, 1];
  return [CORRELATIONS.includes(family) ? -1 : 0, 1];
}

/** Both the estimate and the test score are means over a limited number of rows, so the interval holds both errors. */
export function intervalOf(
  { task, rows, validation }: Pick<Competition, "task" | "rows" | "validation">,
  measure: Measure,
  parts: EstimateParts,
  validated: number,
): Interval {
  const corrected =
    measure.score - parts.selection - parts.stopping - parts.rule - (parts.history ?? 0) + parts.averaging;
  // A doubtful lead is not promised, but the interval leaves room for its being real.
  const value = corrected - (parts.doubt ?? 0);
  const sampling = parts.error ** 2 * parts.rows * (CV_VARIANCE / validated + 1 / (rows.test || validated));
  // One period differs from the next by more than its rows explain.
  const periods = validation.kind === "time" ? measure.foldScores.length : 0;
  const betweenPeriods = periods > 1 ? (deviation(measure.foldScores) ** 2 * (periods + 1)) / (periods - 1) : 0;
  const shocks = validation.forecast ? (PERIOD_SHARE * (task.metric.higherIsBetter ? 1 - value : value)) ** 2 : 0;
  const reach = Z * Math.sqrt(Math.max(sampling, betweenPeriods) + shocks);
  const bounded = (score: number) => clamp(score, ...boundsOf(task.metric));
  const [low, high] = [Math.min(value, corrected) - reach, Math.max(value, corrected) + reach];
  return { value: bounded(value), low: bounded(low), high: bounded(high) };
}

/** Records what to expect of an ensemble on test, and where it errs. An evaluator is too slow to resample. */
export async function estimateScore(
  context: FitContext,
  { graph, measure, members }: Ensemble,
  isShifted: boolean,
): Promise<void> {
  const { scheduler, ledger, competition, dataset, budget } = context;
  const candidates = sortBy(ledger.scoredModels(), ({ loss }) => loss)
    .slice(0, MOST_CANDIDATES)
    .map(({ key }) => key);
  const columns = sortBy(
    competition.profile.columns.filter(({ kind }) => kind === "number" || kind === "category"),
    ({ association }) => -association,
  );
  try {
    const stopped = ledger.scoredModels().filter(({ id, rounds }) => id in members && rounds.length > 0);
    const stoppedShare = sum(stopped.map(({ id }) => members[id] ?? 1 / Object.keys(members).length));
    const input = {
      candidates,
      stoppedShare,
      isShifted,
      baseline: baselineKey(ledger),
      columns: columns.slice(0, MOST_SEGMENT_COLUMNS).map(({ name }) => name),
    };
    const { errors, skill, baselineSkill, ...found } = await scheduler.job(
      "estimate",
      scheduler.check(graph, "submission"),
      input,
      budget.urgently("trust"),
    );
    const isSure = !found.doubt || hasSkill({ skill, baselineSkill });
    const { forecast } = competition.validation;
    const shares = dataset.folds.map(({ train }) => train.length / competition.rows.train);
    const history = forecast && historyAllowance(measure.foldScores, backtestWeights(forecast, shares));
    const parts = { ...found, history, ...(isSure ? { doubt: 0 } : { averaging: 0 }) };
    const interval = competition.task.metric.isExternal
      ? null
      : intervalOf(competition, measure, parts, sum(Array.from(dataset.validated)));
    ledger.record({ type: "score_appraised", cvScore: measure.score, interval, parts, errors });
  } catch (error) {
    if (!(error instanceof JobFailure)) throw error;
    if (error.cause !== "cancelled") ledger.warn(`No expected score could be worked out. ${error.message}`);
  }
}
