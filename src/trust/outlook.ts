import { percent } from "../core/format.js";
import type { Solution } from "../ensemble/publisher.js";
import type { FitContext } from "../training/context.js";

/** Intervals that miss so many times as often as they should get a warning. */
const TOO_MANY_MISSES = 1.6;
const FEWEST_ROWS = 100;

/** Records how often a solution's intervals held out of fold, where it has any. */
export async function measureCoverage({ competition, scheduler, ledger, budget }: FitContext, { ensemble }: Solution) {
  const { interval } = competition.task;
  if (interval === undefined) return;
  const coverage = await scheduler.job(
    "coverage",
    scheduler.check(ensemble.graph, "submission"),
    {},
    budget.urgently("trust"),
  );
  ledger.record({ type: "coverage_measured", cvScore: ensemble.measure.score, coverage });
  if (coverage.rows >= FEWEST_ROWS && 1 - coverage.held > TOO_MANY_MISSES * (1 - interval))
    ledger.warn(
      `The ${percent(interval)} intervals held only ${percent(coverage.held)} of the values that they were not calibrated on, since the errors differ from one period to the next.`,
    );
}

/** Records what the report plots of a forecast. */
export async function chartForecast(
  { shape, scheduler, ledger, budget }: FitContext,
  { ensemble, foldModels }: Solution,
) {
  if (!shape.forecast) return;
  const nodes = scheduler.check(ensemble.graph, "submission");
  const outlook = await scheduler.job("outlook", nodes, { foldModels }, budget.urgently("trust"));
  ledger.record({ type: "forecast_charted", cvScore: ensemble.measure.score, outlook });
}
