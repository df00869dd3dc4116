import type { Ensemble } from "../ensemble/blending.js";
import { JobFailure } from "../execution/jobs.js";
import type { FitContext } from "../training/context.js";
import { estimateScore } from "./expected-score.js";
import { findShifts, type Shift } from "./shifted-columns.js";

const made = new WeakMap<Ensemble, Promise<Shift[]>>();

/** Records an ensemble's expected score, once, and gives the columns that test has in another form. */
export function assess(context: FitContext, ensemble: Ensemble): Promise<Shift[]> {
  const work = async () => {
    const shifts = (await findShifts(context, ensemble).catch(JobFailure.ignore)) ?? [];
    await estimateScore(context, ensemble, shifts.length > 0);
    return shifts;
  };
  const shifts = made.get(ensemble) ?? work();
  made.set(ensemble, shifts);
  return shifts;
}
