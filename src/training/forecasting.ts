import type { Shape } from "../competition/shape.js";
import type { Ledger } from "../execution/ledger.js";
import { findFamily } from "../families/index.js";

/** Features can make up for so many times a simple rule's loss, and a better model on them for so many. */
export const REACH = { ofFeatures: 1.5, ofModels: 1.25 };

/** Whether, in a forecast, the models that take the rows as a flat table are too far behind to be worth more time. */
export function areTablesBehind({ shape, ledger }: { shape: Shape; ledger: Ledger }, reach: number): boolean {
  if (!shape.forecast) return false;
  const best = (isForecaster: boolean) =>
    Math.min(
      ...ledger
        .scoredModels()
        .filter(({ family }) => findFamily(`model.${family}`)?.isForecaster === isForecaster)
        .map(({ loss }) => loss),
    );
  return best(false) > reach * best(true);
}
