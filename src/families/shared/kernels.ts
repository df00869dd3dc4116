import { z } from "zod";
import type { Effort, FitSize } from "../../budget/sizing.js";
import { type Variant, variant } from "../../solution/variants.js";

const CENTRES = [700, 1200, 2000, 3500, 5000, 8000];
/** What a core gets through in a second. */
const SPEED = { exactProducts: 8e10, approximateProducts: 2.5e10, similarities: 5e7, predictedSimilarities: 1e8 };

export const centres = z
  .int()
  .min(10)
  .max(12_000)
  .default(2000)
  .describe("With fewer than the rows, the fit is approximate");

export const kernelEffort: Effort = {
  param: "centres",
  levels: CENTRES,
  fewest: () => Math.min(...CENTRES),
  spend: (amount, params) => ({ centres: params.centres ?? amount }),
};

export function kernelCost(own: { centres: number }, { rows, targets, predictedRows }: FitSize): number {
  const used = Math.min(rows, own.centres);
  const solving = rows === used ? rows ** 3 / SPEED.exactProducts : (rows * used ** 2) / SPEED.approximateProducts;
  return (
    targets * (solving + (rows * used) / SPEED.similarities + (predictedRows * used) / SPEED.predictedSimilarities)
  );
}

export const moreCentres = (own: { centres: number }, rows: number): Variant | false =>
  own.centres < Math.min(5000, rows) &&
  variant("More centres bring the fit nearer the exact one.", { centres: 2 * own.centres }, 4);
