import { z } from "zod";
import type { Shape } from "../competition/shape.js";
import { variant } from "../solution/variants.js";
import { defineFamily } from "./family.js";
import { bins, penaltyVariants, real, suitsBins } from "./shared/params.js";

/** Seconds of a whole fit: for each target, each cell, and each row's and each cell's output. */
const SECONDS = { target: 0.005, cell: 2.5e-7, rowOutput: 1.5e-6, cellOutput: 2e-8, predictedCell: 3e-8 };

const usual = ({ hasText, isSkewed }: Shape) => ({
  ...(hasText ? { l2: 0.7, numberWeight: 0.1 } : { l2: 3, numberWeight: 0.3 }),
  logTarget: isSkewed,
});

export const linear = defineFamily({
  name: "linear",
  description: "Ridge or logistic regression on scaled numbers, one-hot categories and n-gram bags.",
  params: {
    l2: z.number().positive().default(1),
    numberWeight: z.number().positive().default(0.3).describe("The scale of numbers beside one-hot columns"),
    bins,
  },
  features: "wide",
  sharesFeatures: false,
  isRandom: false,
  mostCells: 10e6,
  cost: (_, { rows, columns, targets, outputs, predictedRows }) =>
    targets * (SECONDS.target + rows * columns * SECONDS.cell) +
    (outputs - targets) * rows * (SECONDS.rowOutput + columns * SECONDS.cellOutput) +
    predictedRows * (columns + outputs) * SECONDS.predictedCell,
  presets(shape) {
    // Only it can take a text's n-grams whole.
    const place = shape.hasText ? { order: 5, share: 2, isRequired: true } : undefined;
    return shape.isRanking ? [] : [{ name: "linear", place, params: usual(shape) }];
  },
  baseline: (shape) => ({ params: usual(shape), quick: { maxRows: 2000 } }),
  space: { l2: real(0.05, 300, true), numberWeight: real(0.02, 1.5, true) },
  variants: (own, shape) => [
    !own.bins && suitsBins(shape) && variant("Each number acts along a curve, not a line.", { bins: 16 }, 2),
    ...penaltyVariants(own),
  ],
});
