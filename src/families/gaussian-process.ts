import { z } from "zod";
import { defineFamily } from "./family.js";
import { centres, kernelCost, kernelEffort, moreCentres } from "./shared/kernels.js";
import { bins, real } from "./shared/params.js";

/** To find the length scales, which takes the same however many rows there are. */
const SECONDS = { target: 0.25, column: 1e-3 };

export const gaussianProcess = defineFamily({
  name: "gaussian_process",
  description: "A Gaussian process, with a length scale for each column.",
  params: {
    centres,
    l2: z.number().min(0).default(4).describe("How far the columns' length scales are pulled together"),
    bins,
  },
  features: "base",
  effort: kernelEffort,
  cost: (own, size) => kernelCost(own, size) + size.targets * (SECONDS.target + size.columns * SECONDS.column),
  presets: ({ isRanking, isSkewed }) =>
    isRanking ? [] : [{ name: "gaussian_process", params: { logTarget: isSkewed } }],
  space: { l2: real(0.3, 40, true) },
  variants: (own, { rows }) => [moreCentres(own, rows)],
});
