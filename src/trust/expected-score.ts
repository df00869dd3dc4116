import type { Competition } from "../competition/competition.js";
import type { Measure } from "../execution/events.js";
import { PRIORITY } from "../execution/job-queue.js";
import { JobFailure } from "../execution/jobs.js";
import type { Ensemble } from "../modelling/blending.js";
import type { Workbench } from "../modelling/workbench.js";
import { clamp, deviation, sortBy, sum } from "../run/lists.js";
import type { Appraisal, Interval } from "./findings.js";

/** Of a normal distribution, for 90% in the middle. */
const Z = 1.645;
const MOST_CANDIDATES = 60;
const MOST_SEGMENT_COLUMNS = 30;
const GRACE_SECONDS = 20;

function boundsOf({ family, higherIsBetter }: Competition["task"]["metric"]): [number, number] {
  if (!higherIsBetter) return [0, Infinity];
  return [family === "r2" ? -Infinity : ["mcc", "qwk", "gini", "pearson", "spearman"].includes(family) ? -1 : 0, 1];
}

/** Both the estimate and the test score are means over a limited number of rows, so the interval holds both errors. */
export function intervalOf(
  { task, rows, validation }: Pick<Competition, "task" | "rows" | "validation">,
  measure: Measure,
  appraisal: Appraisal,
  validated: number,
): Interval {
  const value = measure.score - appraisal.selection - appraisal.stopping - appraisal.rule + appraisal.averaging;
  const sampling = appraisal.error ** 2 * appraisal.rows * (1 / validated + 1 / (rows.test || validated));
  // One period differs from the next by more than its rows explain.
  const periods = validation.kind === "time" ? measure.foldScores.length : 0;
  const betweenPeriods = periods > 1 ? (deviation(measure.foldScores) ** 2 * (periods + 1)) / (periods - 1) : 0;
  const reach = Z * Math.sqrt(Math.max(sampling, betweenPeriods));
  const bounded = (score: number) => clamp(score, ...boundsOf(task.metric));
  return { value: bounded(value), low: bounded(value - reach), high: bounded(value + reach) };
}

/** Records what to expect of an ensemble on test, and where it errs. An evaluator is too slow to resample. */
export async function appraise(
  bench: Workbench,
  { graph, measure, members }: Ensemble,
  isShifted: boolean,
): Promise<void> {
  const { scheduler, ledger, competition, dataset, clock } = bench;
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
      columns: columns.slice(0, MOST_SEGMENT_COLUMNS).map(({ name }) => name),
    };
    const terms = { priority: PRIORITY.urgent, deadline: Math.max(clock.end, clock.now() + GRACE_SECONDS) };
    const { errors, ...parts } = await scheduler.job("appraise", scheduler.check(graph, "submission"), input, terms);
    const interval = competition.task.metric.isExternal
      ? null
      : intervalOf(competition, measure, parts, sum(Array.from(dataset.validated)));
    ledger.record({ type: "score_appraised", cvScore: measure.score, interval, parts, errors });
  } catch (error) {
    if (!(error instanceof JobFailure)) throw error;
    if (error.cause !== "cancelled") ledger.warn(`No expected score could be worked out. ${error.message}`);
  }
}
