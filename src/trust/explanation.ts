import { explanationSeconds, PRIORITY } from "../budget/timetable.js";
import { onlyPlaces } from "../competition/series/forecast.js";
import type { Ensemble } from "../ensemble/blending.js";
import { JobFailure } from "../execution/jobs.js";
import type { FitContext } from "../training/context.js";
import { columnsRead } from "./columns-read.js";

const made = new WeakMap<Ensemble, Promise<void>>();

async function measure(context: FitContext, ensemble: Ensemble): Promise<void> {
  const { scheduler, ledger, budget } = context;
  const columns = columnsRead(context, ensemble).filter(({ name }) => !onlyPlaces(context.competition, name));
  if (columns.length === 0) return;
  const input = { columns, budget: explanationSeconds(budget.accounts) };
  // After the refits, and never past the clock: the run is whole without it.
  const options = { ...budget.urgently(), priority: PRIORITY.baseline };
  try {
    const explanation = await scheduler.job("explain", scheduler.check(ensemble.graph, "submission"), input, options);
    ledger.record({ type: "solution_explained", cvScore: ensemble.measure.score, explanation });
  } catch (error) {
    if (!(error instanceof JobFailure)) throw error;
    if (error.cause !== "cancelled") ledger.notice(`The solution was not explained. ${error.message}`);
  }
}

/** Records, once, which columns an ensemble depends on, and how. */
export function explain(context: FitContext, ensemble: Ensemble): Promise<void> {
  const work = made.get(ensemble) ?? measure(context, ensemble);
  made.set(ensemble, work);
  return work;
}
