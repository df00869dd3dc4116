import { measureEnsembles } from "../../ensemble/blending.js";
import { recordCompared } from "../../ensemble/final-solution.js";
import { pickBest } from "../../ensemble/pick.js";
import type { Solution } from "../../ensemble/publisher.js";
import { withoutRefit } from "../../ensemble/refit.js";
import { measureStored } from "../../ensemble/stored-models.js";
import { isStored } from "../../solution/graph.js";
import { contenders, inOrder } from "../../training/leaderboard.js";
import type { Modeller } from "../modeller.js";

/**
 * Lets the models of `--predictions` into the submission, if they improve it. The solution that was saved for
 * `predict` and `export` stays as it is.
 */
export async function withStoredModels(
  { context, publisher, stored: adopted }: Modeller,
  own: Solution,
): Promise<Solution> {
  const stored = await adopted;
  if (stored.length === 0) return own;
  const ranked = inOrder(context, [...contenders(context), ...stored]);
  const measured = await measureEnsembles(context, context.budget.urgently("trust"), ranked);
  const mixed = measured.filter(({ graph }) => graph.some(isStored));
  recordCompared(
    context,
    mixed.map((each) => ({ ...each, method: `${each.method}, with your predictions` })),
  );
  const ensemble = pickBest(context, mixed, own.ensemble) ?? own.ensemble;
  await measureStored(context, stored, own.ensemble.graph.slice(0, -1), ensemble);
  if (ensemble === own.ensemble) return own;
  const solution = { ensemble, foldModels: { ...withoutRefit(context, ensemble), ...own.foldModels } };
  const [problem] = await publisher.publish(solution);
  if (problem)
    context.ledger.warn(`With your predictions the submission is not valid, so it is made without them. ${problem}`);
  return problem ? own : solution;
}
