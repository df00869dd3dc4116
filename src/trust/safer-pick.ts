import { rmSync } from "node:fs";
import { asLoss } from "../competition/metrics.js";
import { toCsv } from "../competition/submission-file.js";
import { FILES } from "../core/run-folder.js";
import type { Ensemble } from "../ensemble/blending.js";
import { type Picking, riskOf } from "../ensemble/pick.js";
import type { Publisher, Solution } from "../ensemble/publisher.js";
import { withoutRefit } from "../ensemble/refit.js";
import type { Context } from "../training/context.js";

/** Luck on the validation rows seldom explains a larger lead than this, so the second file would just be worse. */
const MOST_BEHIND = 1.05;

type Compared = Pick<Ensemble, "method" | "measure">;

/** Whether a second submission could well turn out the better one, and is not simply the first again. */
export function isSafer(context: Picking, safer: Compared, best: Compared): boolean {
  const { metric } = context.competition.task;
  const [own, theirs] = [asLoss(metric, safer.measure.score), asLoss(metric, best.measure.score)];
  const error = Math.abs(metric.higherIsBetter && !metric.isExternal ? 1 + theirs : theirs);
  const isClose = own - theirs <= (MOST_BEHIND - 1) * error;
  const isSound = metric.isExternal || riskOf(context, safer) <= MOST_BEHIND * riskOf(context, best);
  return safer.measure.loss !== best.measure.loss && isClose && isSound;
}

/**
 * A second submission for Kaggle's two final picks. The first owes something to choices made on the validation rows;
 * this one makes as few as it can: untuned models of different families, with equal weights.
 */
export async function writeSaferPick(
  context: Context,
  publisher: Pick<Publisher, "render">,
  best: Solution,
  untuned: Ensemble | undefined,
): Promise<void> {
  const { folder, ledger, budget, shape } = context;
  // One from before the run was given more time is no companion to today's submission.
  rmSync(folder.path(FILES.safer), { force: true });
  if (!untuned || shape.testRows === 0 || !isSafer(context, untuned, best.ensemble)) return;
  if (!budget.hasTimeFor(budget.closing.write)) return;
  const foldModels = { ...withoutRefit(context, untuned), ...best.foldModels };
  folder.write(FILES.safer, toCsv(await publisher.render({ ensemble: untuned, foldModels })));
  ledger.record({ type: "safer_written", score: untuned.measure.score, members: Object.keys(untuned.members) });
}
