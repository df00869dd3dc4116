import { z } from "zod";
import { rounded, variant } from "../solution/variants.js";
import { defineFamily } from "./family.js";
import { centres, kernelCost, kernelEffort, moreCentres } from "./shared/kernels.js";
import { bins, real, suitsBins, whole } from "./shared/params.js";

export const kernel = defineFamily({
  name: "kernel",
  description: "Kernel ridge regression on columns scaled by their relevance.",
  params: {
    centres,
    bandwidth: z.number().positive().default(2).describe("In mean distances between rows"),
    passes: z.int().min(0).max(5).default(2).describe("How often the relevance is re-estimated"),
    bins,
  },
  effort: kernelEffort,
  cost: kernelCost,
  presets: ({ isRanking, isSkewed }) => (isRanking ? [] : [{ name: "kernel", params: { logTarget: isSkewed } }]),
  space: { bandwidth: real(0.3, 10, true), passes: whole(0, 3) },
  variants: (own, { rows }) => [
    moreCentres(own, rows),
    variant("A narrower kernel fits sharper detail.", { bandwidth: rounded(0.3 * own.bandwidth) }),
  ],
  contrast: (shape) =>
    suitsBins(shape) && variant("A kernel on the plain columns, in bins, measures likeness differently.", { bins: 12 }),
});
