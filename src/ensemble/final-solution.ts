import type { FitContext } from "../training/context.js";
import { type Ensemble, measureEnsembles } from "./blending.js";
import { METHODS, pickBest } from "./pick.js";
import type { Publisher, Solution } from "./publisher.js";
import { refit } from "./refit.js";

export interface FinalSolution extends Solution {
  /** The equal mean of untuned models, where there is one. */
  untuned?: Ensemble | undefined;
}

export function recordCompared({ ledger }: FitContext, ensembles: readonly Ensemble[]): void {
  for (const { method, members, measure } of ensembles)
    ledger.record({ type: "ensemble_measured", method, members: Object.keys(members).length, measure });
}

/**
 * Picks among everything measured, and refits the winner's members on all rows. `onPicked` is told before the refit,
 * so that what needs only out-of-fold predictions can go on beside it.
 */
export async function finalSolution(
  context: FitContext,
  publisher: Pick<Publisher, "blend" | "delivered">,
  onPicked: (ensemble: Ensemble) => void,
): Promise<FinalSolution | undefined> {
  const { budget } = context;
  const { blend, delivered } = publisher;
  const fresh = await measureEnsembles(context, budget.urgently("scoring", budget.refitEnd));
  // The best of many interim blends leads by luck, and lacks the later models, so it only stands in.
  const isBlended = fresh.some(({ method }) => method === METHODS.greedy);
  const ensemble = pickBest(context, blend && !isBlended ? [...fresh, blend] : fresh, delivered?.ensemble);
  if (!ensemble) return undefined;
  const earlier = fresh.includes(ensemble) ? [] : [{ ...ensemble, method: `earlier ${ensemble.method}` }];
  recordCompared(context, [...fresh, ...earlier]);
  onPicked(ensemble);
  const foldModels = ensemble === delivered?.ensemble ? delivered.foldModels : await refit(context, ensemble);
  return { ensemble, foldModels, untuned: fresh.find(({ method }) => method === METHODS.safer) };
}
