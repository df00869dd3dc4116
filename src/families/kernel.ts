import { z } from "zod";
import { rounded, variant } from "../solution/variants.js";
import { defineFamily } from "./family.js";
import { bins, real, suitsBins, whole } from "./shared/params.js";

const CENTRES = [700, 1200, 2000, 3500, 5000, 8000];
/** What a core gets through in a second. */
const SPEED = { exactProducts: 8e10, approximateProducts: 2.5e10, similarities: 5e7, predictedSimilarities: 1e8 };
/** Its cost grows with the rows, and hardly with the columns or the classes. */
const FEW_ROWS = 10_000;

export const kernel = defineFamily({
  name: "kernel",
  description: "Kernel ridge regression on columns scaled by their relevance.",
  params: {
    centres: z.int().min(10).max(12_000).default(2000).describe("With fewer than the rows, the fit is approximate"),
    bandwidth: z.number().positive().default(2).describe("In mean distances between rows"),
    passes: z.int().min(0).max(5).default(2).describe("How often the relevance is re-estimated"),
    bins,
  },
  effort: {
    param: "centres",
    levels: CENTRES,
    fewest: () => Math.min(...CENTRES),
    spend: (centres, params) => ({ centres: params.centres ?? centres }),
  },
  cost({ centres }, { rows, targets, predictedRows }) {
    const used = Math.min(rows, centres);
    const solving =
      rows <= centres ? rows ** 3 / SPEED.exactProducts : (rows * centres ** 2) / SPEED.approximateProducts;
    return (
      targets * (solving + (rows * used) / SPEED.similarities + (predictedRows * used) / SPEED.predictedSimilarities)
    );
  },
  presets({ isRanking, isSkewed, rows }) {
    const shortShare = rows <= FEW_ROWS ? 1.5 : undefined;
    return isRanking ? [] : [{ name: "kernel", order: 40, share: 1, shortShare, params: { logTarget: isSkewed } }];
  },
  space: { bandwidth: real(0.3, 10, true), passes: whole(0, 3) },
  variants: ({ centres, bandwidth }, { rows }) => [
    centres < Math.min(5000, rows) &&
      variant("More centres bring the fit nearer the exact one.", { centres: 2 * centres }, 4),
    variant("A narrower kernel fits sharper detail.", { bandwidth: rounded(0.3 * bandwidth) }),
  ],
  contrast: (shape) =>
    suitsBins(shape) && variant("A kernel on the plain columns, in bins, measures likeness differently.", { bins: 12 }),
});
